#include "core/conventions/bag_sizes.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "absl/strings/str_format.h"
#include "core/base/statistics.h"
#include "core/base/status.h"
#include "core/conventions/outcome_scores.h"

namespace milserve {
namespace {

constexpr double kTellingAuc = 0.95;
constexpr double kTellingCorrelation = 0.95;
// Between the upper and the lower half of a measurement.
constexpr double kTellingAucOfHalves = 0.99;
// In standard errors, with each group as one piece of evidence.
constexpr double kBeyondChance = 3.5;
// Between typical bags of the two sides. A model cannot see a few instances more.
constexpr double kLeastRatio = 1.5;

// Empty, or how the sizes tell this score. A class among several counts from `least_share`.
std::string DescribeTelling(BagList bags, const OutcomeScore& score, double least_share) {
  std::vector<double> sizes;
  std::vector<double> values;
  std::set<std::string> groups;
  for (size_t i = 0; i < bags.size(); ++i) {
    if (std::isnan(score.values[i])) continue;
    sizes.push_back(bags[i].instances.rows());
    values.push_back(score.values[i]);
    groups.insert(bags[i].group.empty() ? bags[i].id : bags[i].group);
  }
  const std::vector<double> ranks = RanksOf(sizes);
  const double correlation =
      Correlation(ranks, RanksOf(values), std::vector<double>(ranks.size(), 1)).value_or(0);
  if (!(std::abs(correlation) * std::sqrt(groups.size() - 1.0) >= kBeyondChance)) return "";
  const double cut = score.yes_or_no ? 0.5 : Quantile(values, 0.5);
  std::vector<double> sides[2];
  double rank_sum = 0;
  for (size_t i = 0; i < sizes.size(); ++i) {
    sides[values[i] > cut].push_back(sizes[i]);
    if (values[i] > cut) rank_sum += ranks[i];
  }
  const double count = sides[1].size();
  if (sides[0].empty() || count == 0 || count < least_share * sizes.size()) return "";
  const double auc = (rank_sum - count * (count - 1) / 2) / (count * sides[0].size());
  const double strength = std::max(auc, 1 - auc);
  const bool tells = score.yes_or_no ? strength >= kTellingAuc
                                     : strength >= kTellingAucOfHalves ||
                                           std::abs(correlation) >= kTellingCorrelation;
  const double typical[] = {Quantile(sides[0], 0.5), Quantile(sides[1], 0.5)};
  if (!tells || std::ranges::max(typical) < kLeastRatio * std::ranges::min(typical)) {
    return "";
  }
  return absl::StrFormat(
      "those with %s%s typically have %.0f instances and the others %.0f, so size alone has an AUC "
      "of %.2f",
      score.yes_or_no ? "" : "a high ", score.name, typical[1], typical[0], strength);
}

}  // namespace

absl::Status RefuseTellingSizes(BagList bags, const v1::Outcome& outcome) {
  const std::vector<OutcomeScore> scores = ScoreOutcomes(bags, outcome);
  const bool among_several = TaskOf(outcome).one_class() && scores.size() > 2;
  for (const OutcomeScore& score : scores) {
    const std::string telling = DescribeTelling(bags, score, among_several ? 0.2 : 0);
    if (telling.empty()) continue;
    const auto rows = [](const LabelledBag& bag) { return bag.instances.rows(); };
    return Invalid("the size of the bags gives the outcome away: ", telling,
                   ". A model would learn that, whatever the features say. Add --sample-instances ",
                   rows(*std::ranges::min_element(bags, {}, rows)),
                   " to draw that many from each bag, or --size-is-evidence if size is part of ",
                   "what you measure");
  }
  return absl::OkStatus();
}

}  // namespace milserve
