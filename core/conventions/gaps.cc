#include "core/conventions/gaps.h"

#include <array>
#include <cmath>

#include "core/base/spelling.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/conventions/outcome_scores.h"

namespace milserve {
namespace {

// The bags of one side of an outcome, and those of them that have a gap.
struct SideGaps {
  int side;
  size_t bags = 0;
  size_t gaps = 0;
};

// `sides` holds 1, 0, or NaN for unknown.
std::optional<SideGaps> FindLopsidedGaps(const std::vector<bool>& gaps,
                                         std::span<const double> sides) {
  constexpr double kLeastDifference = 0.6;
  constexpr double kLeastChiSquared = 12;
  std::array counts = {SideGaps{0}, SideGaps{1}};
  for (size_t i = 0; i < gaps.size(); ++i) {
    if (std::isnan(sides[i])) continue;
    SideGaps& count = counts[sides[i] == 1];
    ++count.bags;
    count.gaps += gaps[i];
  }
  const auto share = [](const SideGaps& one) { return 1.0 * one.gaps / one.bags; };
  if (share(counts[0]) < share(counts[1])) std::swap(counts[0], counts[1]);
  const double difference = share(counts[0]) - share(counts[1]);
  const double all = 1.0 * (counts[0].gaps + counts[1].gaps) / (counts[0].bags + counts[1].bags);
  const double variance = all * (1 - all) * (1.0 / counts[0].bags + 1.0 / counts[1].bags);
  if (counts[0].gaps > 2 && difference >= kLeastDifference &&
      (difference == 1 || difference * difference >= kLeastChiSquared * variance)) {
    return counts[0];
  }
  return std::nullopt;
}

}  // namespace

absl::Status CheckGapsInTimes(const std::string& column, std::span<const double> times,
                              std::span<const double> events) {
  std::vector<bool> gaps(times.size());
  for (size_t i = 0; i < times.size(); ++i) gaps[i] = std::isnan(times[i]);
  const std::optional<SideGaps> found = FindLopsidedGaps(gaps, events);
  if (!found) return absl::OkStatus();
  return Invalid("the time ", Quote(column), " is blank for ", found->gaps, " of the ", found->bags,
                 found->side == 1 ? " bags with an event" : " censored bags",
                 ", and without them survival would be far too ", found->side == 1 ? "high" : "low",
                 ". Their times are usually in another column, ",
                 "such as days_to_last_follow_up beside days_to_death; name both, as in ",
                 "--time-column A,B");
}

absl::Status CheckGapsInCovariate(BagList bags, const Study& study, size_t covariate) {
  std::vector<bool> gaps(bags.size());
  for (size_t i = 0; i < bags.size(); ++i) gaps[i] = MeansMissing(bags[i].covariates[covariate]);
  for (const OutcomeScore& score : ScoreOutcomes(bags, study.outcome)) {
    const auto found = score.yes_or_no ? FindLopsidedGaps(gaps, score.values) : std::nullopt;
    if (!found) continue;
    return Invalid("the covariate ", Quote(study.covariates[covariate].name()), " is missing for ",
                   found->gaps, " of the ", found->bags,
                   found->side == 1 ? " bags with " : " bags without ", score.name,
                   ", and seldom for others. To drop those bags would bias every ",
                   "answer; fill it in, or do without the covariate");
  }
  return absl::OkStatus();
}

}  // namespace milserve
