#include "core/outcome/link.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "core/bags/limits.h"
#include "core/base/distributions.h"
#include "core/base/logistic.h"
#include "core/base/numbers.h"
#include "core/base/statistics.h"
#include "core/base/status.h"
#include "core/outcome/covariates.h"
#include "core/outcome/threshold.h"

namespace milserve {
namespace {

bool IsProbability(const v1::Threshold& threshold) {
  return threshold.probability() >= 0 && threshold.probability() <= 1;
}

bool IsSound(const v1::SurvivalTable& table) {
  constexpr int kMostTimes = 10'000;
  const auto is_curve = [](const auto& times, const auto& values, double most) {
    return times.size() == values.size() && times.size() <= kMostTimes &&
           AllWithin(times, kMaxMagnitude) && std::ranges::is_sorted(times) &&
           std::ranges::all_of(values, [&](double value) { return value >= 0 && value <= most; });
  };
  return !table.times().empty() && is_curve(table.times(), table.hazards(), 1e100) &&
         table.brier_span_size() == 2 && AllWithin(table.brier_span(), kMaxMagnitude) &&
         std::isfinite(table.median_risk());
}

absl::Status CheckLink(const v1::ModelData& model) {
  const v1::ModelSignature& signature = model.signature();
  const auto& classes = signature.classes();
  const size_t count = classes.size();
  MILSERVE_RETURN_IF_ERROR(CheckOutcome(signature.outcome()));
  switch (TaskOf(signature).form) {
    case TaskKind::kLabels:
      return std::ranges::equal(classes, signature.outcome().names()) &&
                     signature.label_thresholds_size() == classes.size() &&
                     std::ranges::all_of(signature.label_thresholds(), IsProbability)
                 ? absl::OkStatus()
                 : Invalid("its labels do not each have a name and a threshold");
    case TaskKind::kNumber:
      return count == 0 && model.interval_offsets_size() == 2 &&
                     AllWithin(model.interval_offsets(), 1e30)
                 ? absl::OkStatus()
                 : Invalid("its interval is malformed");
    case TaskKind::kTime:
      return count == 0 && IsSound(model.survival()) ? absl::OkStatus()
                                                     : Invalid("its survival table is malformed");
    default:
      if (count < 2 || count > kMaxClasses ||
          std::set(classes.begin(), classes.end()).size() != count) {
        return Invalid("it needs 2 to ", kMaxClasses, " distinct classes");
      }
      return count > 2 || (signature.has_threshold() && IsProbability(signature.threshold()))
                 ? absl::OkStatus()
                 : Invalid("its threshold is not a probability");
  }
}

size_t Highest(const std::vector<double>& values) {
  return std::ranges::max_element(values) - values.begin();
}

// The errors out of fold are still too small, as the weighing of the candidates and the calibration
// have seen them. And few errors do not reach as far as a new one may, so Student's curve then
// stands in for their tails.
void FitInterval(const Targets& targets, std::span<const uint32_t> bags,
                 std::span<const double> out_of_fold, v1::ModelData& model) {
  // The slope, the intercept, and about three for the weighing.
  constexpr double kFitted = 5;
  constexpr double kFewErrors = 20;
  std::vector<double> errors = targets.Values(0, bags);
  std::map<uint32_t, double> of_group;
  double squares = 0;
  for (size_t i = 0; i < errors.size(); ++i) {
    errors[i] -= out_of_fold[i];
    of_group[targets.group(bags[i])] += errors[i];
    squares += errors[i] * errors[i];
  }
  double group_squares = 1e-300;
  for (const auto& [group, sum] : of_group) group_squares += sum * sum;
  const double cases =
      std::clamp<double>(errors.size() * squares / group_squares, of_group.size(), errors.size());
  const double fitted = kFitted + CovariateColumns(model.signature());
  const double freedom = std::max(cases - fitted, 2.0);
  const double widening = std::sqrt((cases + std::min(fitted, cases)) / freedom);
  const double student = StudentQuantile(0.95, freedom) * std::sqrt(squares / errors.size());
  for (const double side : {-1, 1}) {
    const double seen = std::max(side * PredictiveQuantile(errors, 0.5 + side * 0.45), 0.0);
    model.add_interval_offsets(side * widening *
                               std::lerp(seen, student, std::min(kFewErrors / cases, 1.0)));
  }
}

}  // namespace

absl::StatusOr<Link> Link::Create(const v1::ModelData& model) {
  MILSERVE_RETURN_IF_ERROR(CheckLink(model));
  Link link;
  link.signature_ = model.signature();
  link.interval_offsets_.assign(model.interval_offsets().begin(), model.interval_offsets().end());
  link.survival_ = model.survival();
  return link;
}

size_t Link::outputs() const { return two_classes() ? 1 : targets(); }

Prediction Link::Answer(std::vector<double> scores) const {
  Prediction answer;
  switch (signature_.outcome().task()) {
    case v1::TASK_MULTILABEL:
      for (size_t i = 0; i < scores.size(); ++i) {
        answer.probabilities.push_back(Sigmoid(scores[i]));
        answer.labels.push_back(Sigmoid(scores[i]) >= signature_.label_thresholds(i).probability());
      }
      break;
    case v1::TASK_REGRESSION:
      answer.value = scores[0];
      for (const double offset : interval_offsets_) answer.interval.push_back(scores[0] + offset);
      break;
    case v1::TASK_SURVIVAL:
      answer.risk = scores[0];
      answer.survival = SurvivalCurve(survival_, scores[0]);
      break;
    default:
      answer.probabilities = Probabilities(std::move(scores));
      answer.label = two_classes() ? answer.probabilities[1] >= signature_.threshold().probability()
                                   : Highest(answer.probabilities);
  }
  return answer;
}

const std::string& Link::TargetName(size_t target) const {
  return signature_.classes().empty() ? signature_.outcome().names(0) : signature_.classes(target);
}

size_t Link::UsualTarget(const Prediction& answer) const {
  if (!two_classes()) return Highest(answer.probabilities);
  return signature_.witness_class() != signature_.classes(0);
}

Link::Focus Link::FocusOn(size_t target) const {
  return two_classes() ? Focus{0, target == 0} : Focus{target, false};
}

v1::ModelSignature SignatureOf(const Targets& targets) {
  v1::ModelSignature signature;
  if (targets.outcome().task() != v1::TASK_CLASSES)
    *signature.mutable_outcome() = targets.outcome();
  for (const std::string& name : targets.names()) signature.add_classes(name);
  signature.set_positive_is_arbitrary(targets.classes().arbitrary);
  return signature;
}

void FitLink(const Targets& targets, std::span<const uint32_t> bags,
             const v1::TrainingSettings& settings,
             const std::vector<std::vector<double>>& out_of_fold, v1::ModelData& model) {
  if (targets.yes_or_no()) {
    FitThresholds(targets, bags, settings, out_of_fold, model);
  } else if (targets.outcome().task() == v1::TASK_SURVIVAL) {
    *model.mutable_survival() = FitSurvivalTable(targets.Times(bags), out_of_fold[0]);
  } else {
    FitInterval(targets, bags, out_of_fold[0], model);
  }
}

std::vector<double> Probabilities(std::vector<double> scores) {
  if (scores.size() == 1) scores.insert(scores.begin(), 0);
  const double highest = std::ranges::max(scores);
  double total = 0;
  for (double& score : scores) total += score = std::exp(score - highest);
  for (double& score : scores) score /= total;
  return scores;
}

}  // namespace milserve
