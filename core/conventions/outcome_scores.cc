#include "core/conventions/outcome_scores.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/base/spelling.h"
#include "core/base/text.h"

namespace milserve {
namespace {

constexpr size_t kMostScores = 16;

std::vector<OutcomeScore> ScoreClasses(BagList bags) {
  std::vector<std::string> labels;
  labels.reserve(bags.size());
  for (const LabelledBag& bag : bags) labels.push_back(bag.label);
  labels = UnifySpellings(labels);
  std::map<std::string, size_t> counts;
  for (const std::string& label : labels) ++counts[label];
  counts.erase("");
  std::vector<std::pair<std::string, size_t>> classes(counts.begin(), counts.end());
  std::ranges::stable_sort(classes, std::greater(), [](const auto& one) { return one.second; });
  std::vector<OutcomeScore> scores(std::min(classes.size(), kMostScores));
  for (size_t i = 0; i < scores.size(); ++i) {
    scores[i] = {"the label " + Quote(classes[i].first), true, {}};
    for (const std::string& label : labels)
      scores[i].values.push_back(label.empty() ? NAN : label == classes[i].first);
  }
  return scores;
}

}  // namespace

std::vector<OutcomeScore> ScoreOutcomes(BagList bags, const v1::Outcome& outcome) {
  if (TaskOf(outcome).one_class()) return ScoreClasses(bags);
  const bool labels = TaskOf(outcome).labels();
  std::vector<OutcomeScore> scores;
  for (const std::string& name : outcome.names()) {
    if (scores.size() < kMostScores)
      scores.push_back({(labels ? "the label " : "") + Quote(name), labels, {}});
  }
  if (TaskOf(outcome).timed()) scores.push_back({"an event", true, {}});
  for (size_t i = 0; i < scores.size(); ++i) {
    for (const LabelledBag& bag : bags)
      scores[i].values.push_back(i < bag.values.size() ? bag.values[i] : NAN);
  }
  return scores;
}

std::vector<double> RanksOf(std::span<const double> values) {
  std::vector<double> sorted(values.begin(), values.end());
  std::erase_if(sorted, [](double value) { return std::isnan(value); });
  std::ranges::sort(sorted);
  std::vector<double> ranks;
  ranks.reserve(values.size());
  for (const double value : values) {
    const auto ties = std::ranges::equal_range(sorted, value);
    ranks.push_back(std::isnan(value) ? value
                                      : (ties.begin() - sorted.begin()) + (ties.size() - 1.0) / 2);
  }
  return ranks;
}

}  // namespace milserve
