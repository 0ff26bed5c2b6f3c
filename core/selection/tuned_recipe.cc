#include <algorithm>
#include <cmath>

#include "core/base/status.h"
#include "core/selection/calibration.h"
#include "core/selection/metrics.h"
#include "core/selection/recipe.h"

namespace milserve {
namespace {

// A candidate's weight falls as a bell curve with its AUC's distance from the best. Inner
// validation is noisy, so the bell is this many standard errors wide.
constexpr double kTolerance = 2;
// Lighter members would cost as much to serve as the others, and change little.
constexpr double kLeastWeight = 0.15;

double Spread(std::span<const double> scores) {
  Mean mean;
  for (const double score : scores) mean.Add(score);
  const double centre = mean.Get().value_or(0);
  Mean variance;
  for (const double score : scores) variance.Add((score - centre) * (score - centre));
  return std::sqrt(variance.Get().value_or(0));
}

// Hanley and McNeil's (1982). A perfect AUC is taken to be one bag short of that.
double AucStandardError(double auc, std::span<const uint8_t> targets) {
  const auto positives = static_cast<double>(std::ranges::count(targets, 1));
  const double negatives = targets.size() - positives;
  const double a = std::clamp(auc, 0.5, 1 - 0.5 / std::min(positives, negatives));
  return std::sqrt((a * (1 - a) + (positives - 1) * (a / (2 - a) - a * a) +
                    (negatives - 1) * (2 * a * a / (1 + a) - a * a)) /
                   (positives * negatives));
}

// For each list of scores, a weight that is 1 for the one that ranks `targets` best.
std::vector<double> Merits(const std::vector<std::span<const double>>& lists,
                           std::span<const uint8_t> targets) {
  std::vector<double> values;
  values.reserve(lists.size());
  for (const std::span<const double> scores : lists) {
    values.push_back(Ranking(scores, targets).Measure().auc.value_or(0.5));
  }
  const double best = std::ranges::max(values);
  const double width = kTolerance * AucStandardError(best, targets);
  for (double& value : values) value = std::exp(-0.5 * std::pow((best - value) / width, 2));
  return values;
}

// A member can classify well by what negative bags contain, and then ranks instances badly.
// That shows without instance labels: its best instance does not tell the bags apart.
void WeighForInstances(const std::vector<HeldOutScores>& scores, std::span<const uint8_t> targets,
                       std::vector<ScorePlan::Part>& parts) {
  std::vector<std::span<const double>> peaks;
  peaks.reserve(parts.size());
  for (const ScorePlan::Part& part : parts) peaks.emplace_back(scores[part.candidate].peaks);
  const std::vector<double> merits = Merits(peaks, targets);
  double kept = 0;
  for (size_t i = 0; i < parts.size(); ++i) kept += parts[i].share * merits[i];
  for (size_t i = 0; i < parts.size(); ++i)
    parts[i].instance_weight = parts[i].weight * merits[i] / kept;
}

// Each member's score counts in units of its own spread.
ScorePlan Mix(const Validation& validation, size_t score) {
  const std::vector<uint8_t> targets = validation.classes.Targets(score, validation.bags);
  const std::vector<HeldOutScores>& scores = validation.scores[score];
  std::vector<std::span<const double>> finished;
  finished.reserve(scores.size());
  for (const HeldOutScores& candidate : scores) finished.emplace_back(candidate.stages.back());
  const std::vector<double> merits = Merits(finished, targets);

  ScorePlan plan;
  double total = 0;
  for (size_t i = 0; i < merits.size(); ++i) {
    if (merits[i] < kLeastWeight) continue;
    plan.parts.push_back({i, validation.candidates[i].learner, merits[i], merits[i]});
    total += merits[i];
  }
  plan.out_of_fold.resize(targets.size());
  for (ScorePlan::Part& part : plan.parts) {
    // A member that hardly varies has learned nothing, and must not be magnified.
    constexpr double kLeastSpread = 0.05;
    const std::span<const double> own = finished[part.candidate];
    part.share /= total;
    part.weight = part.share / std::max(Spread(own), kLeastSpread);
    for (size_t bag = 0; bag < own.size(); ++bag) plan.out_of_fold[bag] += part.weight * own[bag];
  }
  WeighForInstances(scores, targets, plan.parts);
  return plan;
}

void Apply(Calibration calibration, ScorePlan& plan) {
  plan.slope *= calibration.slope;
  plan.intercept = calibration.At(plan.intercept);
  for (double& score : plan.out_of_fold) score = calibration.At(score);
}

}  // namespace

absl::StatusOr<std::vector<ScorePlan>> Blend(const Validation& validation, Progress progress) {
  std::vector<ScorePlan> plans;
  for (size_t score = 0; score < validation.scores.size(); ++score) {
    ScorePlan& plan = plans.emplace_back(Mix(validation, score));
    MILSERVE_ASSIGN_OR_RETURN(
        const Calibration calibration,
        FitLogOdds(plan.out_of_fold, validation.classes.Targets(score, validation.bags), progress));
    Apply(calibration, plan);
  }
  if (plans.size() == 1) return plans;

  std::vector<std::span<const double>> scores;
  scores.reserve(plans.size());
  for (const ScorePlan& plan : plans) scores.emplace_back(plan.out_of_fold);
  std::vector<uint32_t> labels;
  labels.reserve(validation.bags.size());
  for (const uint32_t bag : validation.bags) labels.push_back(validation.classes.of_bag[bag]);
  const Calibration shared = FitSoftmax(scores, labels);
  for (ScorePlan& plan : plans) Apply(shared, plan);
  return plans;
}

}  // namespace milserve
