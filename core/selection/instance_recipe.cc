#include <algorithm>

#include "core/base/parallel.h"
#include "core/base/statistics.h"
#include "core/selection/mixer.h"
#include "core/selection/recipe.h"

namespace milserve {
namespace {

// The share of the bags that lack a class in which an instance may be flagged for it.
constexpr double kFalseFlags = 0.05;
// In standard errors. A bag's extreme instance says only roughly how well all are ranked, so this
// mix is wider than that for bags.
constexpr double kInstanceTolerance = 3;

const std::vector<double>& ExtremesOf(const HeldOutScores& scores, bool lower) {
  return lower ? scores.lows : scores.highs;
}

// A member can score bags well by what the other bags contain, and then ranks instances badly. That
// shows without instance labels: its most extreme instance does not tell the bags apart.
std::vector<double> InstanceMerits(const Findings& findings, size_t output, bool lower) {
  std::vector<double> merits;
  for (const Validated& candidate : findings.candidates) {
    const std::vector<double>& extremes = ExtremesOf(candidate.held_out[output], lower);
    merits.push_back(extremes.empty() ? -1e9 : findings.syllabus.Merit(output, extremes));
  }
  return merits;
}

// Adds to the plan's parts those that only localize.
Mix MixForInstances(const Findings& findings, size_t output, ScorePlan& plan) {
  plan.witnesses_lower = !findings.syllabus.directed() &&
                         std::ranges::max(InstanceMerits(findings, output, true)) >
                             std::ranges::max(InstanceMerits(findings, output, false));
  const std::vector<double> shares =
      SharesOf(InstanceMerits(findings, output, plan.witnesses_lower), kInstanceTolerance);
  Mix mix;
  for (size_t i = 0; i < shares.size(); ++i) {
    const Validated& source = findings.candidates[i];
    const double weight =
        WeightOf(shares[i], ExtremesOf(source.held_out[output], plan.witnesses_lower));
    auto part = std::ranges::find(plan.parts, &source, &ScorePlan::Part::source);
    if (part == plan.parts.end()) {
      if (weight == 0) continue;
      part = plan.parts.insert(part, {.source = &source, .weight = 0, .share = 0});
    }
    part->instance_weight = weight;
    part->instance_share = shares[i];
    if (weight > 0) mix.push_back({&source, output, weight});
  }
  return mix;
}

// The scores of the bags whose value is `wanted`, calibrated.
std::vector<double> ScoresAmong(std::span<const double> scores, std::span<const double> values,
                                double wanted, const Calibration& calibration) {
  std::vector<double> chosen;
  for (size_t bag = 0; bag < scores.size(); ++bag) {
    if (values[bag] == wanted)
      chosen.push_back(calibration.slope * scores[bag] + calibration.intercept);
  }
  return chosen;
}

}  // namespace

absl::Status BlendInstances(const Findings& findings, const TrainingSplit& split,
                            std::vector<ScorePlan>& plans, Progress progress) {
  std::vector<Mix> mixes(plans.size());
  MILSERVE_RETURN_IF_ERROR(ParallelFor(plans.size(), [&](size_t output) {
    mixes[output] = MixForInstances(findings, output, plans[output]);
    return absl::OkStatus();
  }));
  MILSERVE_ASSIGN_OR_RETURN(const std::vector<HeldOutScores> held_out,
                            split.ScoreHeldOut(mixes, findings.syllabus, progress));
  for (size_t output = 0; output < plans.size(); ++output) {
    ScorePlan& plan = plans[output];
    const HeldOutScores& own = held_out[output];
    // An instance's score is then what a bag would get from having it as its most extreme one.
    MILSERVE_ASSIGN_OR_RETURN(const Calibration calibration,
                              findings.calibrator.FitWithoutCovariates(
                                  output, ExtremesOf(own, plan.witnesses_lower), progress));
    for (ScorePlan::Part& part : plan.parts)
      *part.instance_weight *= calibration.slope / plan.calibration.slope;
    // A measurement is given as its distance from the mean, which a float holds however large that
    // is.
    plan.instance_intercept =
        calibration.intercept - (findings.targets.yes_or_no() ? 0 : MeanOf(calibration.fitted));
    plan.instance_range.emplace();
    plan.instance_range->set_low(calibration.slope * Quantile(own.lows, 0.1) +
                                 *plan.instance_intercept);
    plan.instance_range->set_high(calibration.slope * Quantile(own.highs, 0.9) +
                                  *plan.instance_intercept);
    if (!findings.targets.yes_or_no()) continue;
    const std::vector<double> values = findings.targets.Values(output, findings.bags);
    plan.flag_above =
        PredictiveQuantile(ScoresAmong(own.highs, values, 0, calibration), 1 - kFalseFlags);
    if (findings.targets.classes().names.size() != 2) continue;
    plan.flag_below =
        PredictiveQuantile(ScoresAmong(own.lows, values, 1, calibration), kFalseFlags);
  }
  return absl::OkStatus();
}

}  // namespace milserve
