#include <algorithm>
#include <numeric>

#include "core/base/statistics.h"
#include "core/selection/recipe.h"

namespace milserve {
namespace {

// Inner validation is noisy, so the bell curve of the weights is this many standard errors wide.
constexpr double kTolerance = 1;

// For each output and candidate. What suits the other outputs likely suits this one, so half of
// each merit is the candidate's mean.
std::vector<std::vector<double>> MeritsOf(const Findings& findings) {
  const size_t outputs = findings.syllabus.outputs();
  std::vector<std::vector<double>> merits(outputs);
  for (const Validated& candidate : findings.candidates) {
    std::vector<double> own(outputs);
    for (size_t k = 0; k < outputs; ++k) own[k] = candidate.Merit(findings.syllabus, k);
    for (size_t k = 0; k < outputs; ++k) merits[k].push_back((own[k] + MeanOf(own)) / 2);
  }
  return merits;
}

}  // namespace

std::vector<double> SharesOf(std::vector<double> merits, double tolerance) {
  // Lighter members would cost as much to serve as the others, and change little.
  constexpr double kLeastWeight = 0.15;
  if (merits.empty()) return {};
  std::vector<double> shares = BellWeights(std::move(merits), tolerance);
  std::ranges::replace_if(shares, [](double weight) { return weight < kLeastWeight; }, 0);
  const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
  for (double& share : shares) share /= total;
  return shares;
}

double WeightOf(double share, std::span<const double> scores) {
  // A member that hardly varies has learned nothing, and must not be magnified.
  constexpr double kLeastSpread = 0.01;
  return share / std::max(DeviationOf(scores), kLeastSpread);
}

absl::StatusOr<std::vector<ScorePlan>> Blend(const Findings& findings, Progress progress) {
  const std::vector<std::vector<double>> merits = MeritsOf(findings);
  std::vector<ScorePlan> plans(merits.size());
  std::vector<Calibration*> calibrations;
  for (size_t output = 0; output < plans.size(); ++output) {
    const std::vector<double> shares = SharesOf(merits[output], kTolerance);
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
    calibrations.push_back(&plans[output].calibration);
  }
  findings.calibrator.FitSoftmax(calibrations);
  return plans;
}

}  // namespace milserve
