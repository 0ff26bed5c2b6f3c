#include "core/base/parallel.h"
#include "core/base/statistics.h"
#include "core/selection/mixer.h"
#include "core/selection/recipe.h"

namespace milserve {
namespace {

// For each output and candidate. What suits the other outputs likely suits this one, so half of
// each merit is the candidate's mean.
absl::StatusOr<std::vector<std::vector<double>>> MeritsOf(const Findings& findings) {
  const size_t outputs = findings.syllabus.outputs();
  std::vector merits(outputs, std::vector<double>(findings.candidates.size()));
  MILSERVE_RETURN_IF_ERROR(ParallelFor(findings.candidates.size(), [&](size_t i) {
    std::vector<double> own(outputs);
    for (size_t k = 0; k < outputs; ++k)
      own[k] = findings.candidates[i].Merit(findings.syllabus, k);
    const double mean = MeanOf(own);
    for (size_t k = 0; k < outputs; ++k) merits[k][i] = (own[k] + mean) / 2;
    return absl::OkStatus();
  }));
  return merits;
}

}  // namespace

absl::StatusOr<std::vector<ScorePlan>> Blend(const Findings& findings, Progress progress) {
  MILSERVE_ASSIGN_OR_RETURN(const std::vector<std::vector<double>> merits, MeritsOf(findings));
  std::vector<ScorePlan> plans(merits.size());
  MILSERVE_RETURN_IF_ERROR(ParallelFor(plans.size(), [&](size_t output) {
    const std::vector<double> shares = MixOutput(findings.candidates, merits[output],
                                                 findings.syllabus, output, findings.features);
    std::vector<double> mixed(shares.empty() ? 0 : findings.bags.size());
    for (size_t i = 0; i < shares.size(); ++i) {
      if (shares[i] == 0) continue;
      const Validated& source = findings.candidates[i];
      const std::vector<double>& scores = source.held_out[output].scores;
      const double weight = WeightOf(shares[i], scores);
      plans[output].parts.push_back({&source, nullptr, weight, {}, shares[i], shares[i]});
      for (size_t bag = 0; bag < mixed.size(); ++bag) mixed[bag] += weight * scores[bag];
    }
    MILSERVE_ASSIGN_OR_RETURN(plans[output].calibration,
                              findings.calibrator.Fit(output, mixed, progress));
    return absl::OkStatus();
  }));
  std::vector<Calibration*> calibrations;
  calibrations.reserve(plans.size());
  for (ScorePlan& plan : plans) calibrations.push_back(&plan.calibration);
  findings.calibrator.FitSoftmax(calibrations);
  return plans;
}

}  // namespace milserve
