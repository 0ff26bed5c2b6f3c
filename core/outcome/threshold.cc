#include "core/outcome/threshold.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "absl/functional/function_ref.h"
#include "absl/strings/str_format.h"
#include "core/base/logistic.h"
#include "core/base/statistics.h"
#include "core/base/status.h"

namespace milserve {
namespace {

v1::Threshold MakeThreshold(double probability, absl::string_view method) {
  v1::Threshold threshold;
  threshold.set_probability(probability);
  threshold.set_method(std::string(method));
  return threshold;
}

// A new positive group is as likely to fall into any of the gaps between those of training.
v1::Threshold ForSensitivity(double target, std::span<const double> scores, size_t groups) {
  const size_t count = scores.size();
  const double most = groups / (groups + 1.0);
  const auto found = static_cast<size_t>(std::ceil(target / most * count - 1e-9));
  const std::string source =
      absl::StrCat(count, " positive bags",
                   groups < count ? absl::StrCat(" of ", groups, " groups") : "", " out of fold");
  return MakeThreshold(
      Sigmoid(scores[std::min(found, count) - 1]),
      found <= count
          ? absl::StrCat("the highest that can be expected to reach a sensitivity of ", target,
                         ", from ", source)
          : absl::StrFormat(
                "the lowest score of %s, which can be expected to reach a sensitivity of "
                "%.*f; they are too few for the target",
                source, groups < 50 ? 2 : 4, most));
}

// `usual` gives an output's threshold where the settings ask for none. Without `scores`, the model
// cannot be given a target sensitivity.
void WriteThresholds(const Targets& targets, std::span<const uint32_t> bags,
                     const v1::TrainingSettings& settings,
                     std::span<const std::vector<double>> scores,
                     absl::FunctionRef<v1::Threshold(size_t output)> usual, v1::ModelData& model) {
  const bool labels = TaskOf(targets).labels();
  if (!labels && targets.outputs() > 1) return;
  v1::ModelSignature& signature = *model.mutable_signature();
  if (labels) signature.clear_label_thresholds();
  for (size_t output = 0; output < targets.outputs(); ++output) {
    const std::vector<double> values = targets.Values(output, bags);
    std::vector<double> positives;
    std::set<uint32_t> groups;
    for (size_t bag = 0; bag < values.size() && !scores.empty(); ++bag) {
      if (values[bag] != 1) continue;
      positives.push_back(scores[output][bag]);
      groups.insert(targets.group(bags[bag]));
    }
    std::ranges::sort(positives, std::greater());
    *(labels ? signature.add_label_thresholds() : signature.mutable_threshold()) =
        AskedThreshold(settings, positives, groups.size()).value_or(usual(output));
    if (labels) continue;
    model.mutable_scores(0)->mutable_positive_scores()->Assign(positives.begin(), positives.end());
    model.mutable_scores(0)->set_positive_groups(groups.size());
  }
}

}  // namespace

absl::Status CheckThresholdSettings(const v1::TrainingSettings& settings,
                                    const v1::ModelSignature& model) {
  if (!settings.has_threshold() && !settings.has_target_sensitivity()) return absl::OkStatus();
  if (settings.has_threshold() && settings.has_target_sensitivity()) {
    return Invalid("give a threshold or a target sensitivity, not both");
  }
  MILSERVE_CHECK_SETTING(settings, threshold, 0, 1);
  MILSERVE_CHECK_SETTING(settings, target_sensitivity, 0.01, 1);
  if (TaskOf(model).labels()) return absl::OkStatus();
  if (!TaskOf(model).one_class()) {
    return Invalid("a threshold needs two classes, but the task is ",
                   TaskName(model.outcome().task()));
  }
  if (model.classes_size() > 2) {
    return Invalid("a threshold needs two classes, but the bags have ", model.classes_size());
  }
  if (!model.positive_is_arbitrary()) return absl::OkStatus();
  return Invalid("a threshold or target sensitivity is about the positive class, and the names '",
                 model.classes(0), "' and '", model.classes(1),
                 "' do not say which that is; name it with --positive (positive_class)");
}

std::optional<v1::Threshold> AskedThreshold(const v1::TrainingSettings& settings,
                                            std::span<const double> positive_scores,
                                            size_t positive_groups) {
  if (settings.has_threshold()) return MakeThreshold(settings.threshold(), "given by the user");
  if (!settings.has_target_sensitivity()) return std::nullopt;
  return ForSensitivity(settings.target_sensitivity(), positive_scores,
                        positive_groups > 0 ? positive_groups : positive_scores.size());
}

void FitThresholds(const Targets& targets, std::span<const uint32_t> bags,
                   const v1::TrainingSettings& settings,
                   const std::vector<std::vector<double>>& scores, v1::ModelData& model) {
  if (settings.recipe() == v1::RECIPE_PAPER) {
    const auto even = [](size_t /*output*/) {
      return MakeThreshold(0.5, "even odds, as in the papers");
    };
    WriteThresholds(targets, bags, settings, {}, even, model);
    return;
  }
  const auto prevalence = [&](size_t output) {
    std::vector<double> known = targets.Values(output, bags);
    std::erase_if(known, [](double value) { return std::isnan(value); });
    return MakeThreshold(MeanOf(known),
                         "the share of positive training bags, so that both classes count alike");
  };
  WriteThresholds(targets, bags, settings, scores, prevalence, model);
}

void FitSiteThresholds(const Targets& targets, std::span<const uint32_t> bags,
                       const std::vector<std::vector<double>>& scores, v1::ModelData& model) {
  const auto prevalence = [&](size_t output) {
    std::vector<double> chances = scores[output];
    for (double& chance : chances) chance = Sigmoid(chance);
    return MakeThreshold(
        MeanOf(chances),
        "the share of positive bags at the site, so that both classes count alike");
  };
  WriteThresholds(targets, bags, model.card().settings(), scores, prevalence, model);
}

absl::Status ReplaceThreshold(const v1::TrainingSettings& wanted, v1::ModelData& model) {
  v1::ModelSignature& signature = *model.mutable_signature();
  v1::TrainingSettings& settings = *model.mutable_card()->mutable_settings();
  if (!wanted.has_threshold() && !wanted.has_target_sensitivity()) {
    return Invalid("give a threshold or a target sensitivity");
  }
  if (!HasTwoClasses(signature)) {
    return Invalid("only a model of two classes can be given another threshold");
  }
  if (!wanted.positive_class().empty()) {
    MILSERVE_ASSIGN_OR_RETURN(const size_t positive, FindClass(signature, wanted.positive_class()));
    if (positive != 1) {
      return Invalid("the model's threshold is about '", signature.classes(1), "'; for one about '",
                     signature.classes(0), "', train again with that as --positive");
    }
    signature.set_positive_is_arbitrary(false);
    settings.set_positive_class(signature.classes(1));
  }
  MILSERVE_RETURN_IF_ERROR(CheckThresholdSettings(wanted, signature));
  const auto& scores = model.scores(0).positive_scores();
  if (wanted.has_target_sensitivity() && scores.empty()) {
    return absl::FailedPreconditionError(
        "a target sensitivity needs out-of-fold scores, and this model holds none, being of the "
        "paper recipe or of format 1; give a threshold, or train it again");
  }
  *signature.mutable_threshold() = *AskedThreshold(wanted, std::span(scores.data(), scores.size()),
                                                   model.scores(0).positive_groups());
  settings.clear_threshold();
  settings.clear_target_sensitivity();
  if (wanted.has_threshold()) settings.set_threshold(wanted.threshold());
  if (wanted.has_target_sensitivity()) settings.set_target_sensitivity(wanted.target_sensitivity());
  // It was measured under the old threshold.
  model.mutable_card()->clear_inner_accuracy();
  return absl::OkStatus();
}

}  // namespace milserve
