#include "core/evaluation/bag_column.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "absl/strings/str_format.h"
#include "core/bags/limits.h"
#include "core/base/distributions.h"
#include "core/base/spelling.h"
#include "core/base/statistics.h"
#include "core/base/status.h"
#include "core/evaluation/chance.h"

namespace milserve {
namespace {

// The share of the variance of `outcome`, which is that of `bags`, that the column's values account
// for beyond chance: Kelley's epsilon squared. 0 unless an F test rules out chance at 0.01.
double ExplainedShare(const BagColumn& column, const BagIndexes& bags,
                      const std::vector<double>& outcome) {
  constexpr double kLeastFreedom = 5;
  std::vector<std::vector<double>> sets(column.values.size());
  std::vector<double> all;
  for (size_t i = 0; i < bags.size(); ++i) {
    if (std::isnan(outcome[i])) continue;
    sets[column.of_bag[bags[i]]].push_back(outcome[i]);
    all.push_back(outcome[i]);
  }
  double within = 0;
  double freedom = 0;
  for (const std::vector<double>& set : sets) {
    if (set.empty()) continue;
    within += set.size() * std::pow(DeviationOf(set), 2);
    freedom += set.size() - 1.0;
  }
  const double total = all.size() * std::pow(DeviationOf(all), 2);
  const double between = all.size() - 1 - freedom;
  if (freedom < kLeastFreedom || between < 1 || !(total > 0) ||
      BetaAbove(std::clamp(1 - within / total, 0.0, 1.0), between / 2, freedom / 2) > 0.01) {
    return 0;
  }
  return 1 - (within / freedom) / (total / (all.size() - 1.0));
}

// A patient's slides agree in outcome and value, whatever the column means, so one stands for all.
BagIndexes OneForEachGroup(const DataSet& data, const BagColumn& column) {
  BagIndexes bags;
  std::set<std::pair<uint32_t, uint32_t>> seen;
  for (const uint32_t bag : data.All()) {
    const uint32_t value = column.of_bag[bag];
    if (value != BagColumn::kMissing && seen.emplace(data.named_group(bag), value).second)
      bags.push_back(bag);
  }
  return bags;
}

// What a column might decide, in words, with its value for each of `bags`.
std::vector<std::pair<std::string, std::vector<double>>> AspectsOf(const Targets& targets,
                                                                   const BagIndexes& bags) {
  std::vector<std::pair<std::string, std::vector<double>>> aspects;
  aspects.reserve(targets.outputs());
  const v1::Outcome& outcome = targets.outcome();
  for (size_t output = 0; output < targets.outputs(); ++output) {
    aspects.emplace_back(
        TaskOf(outcome).one_class()
            ? "the label"
            : absl::StrCat(TaskOf(outcome).labels() ? "the label '" : "the outcome '",
                           outcome.names(static_cast<int>(output)), "'"),
        targets.Values(output, bags));
  }
  if (!TaskOf(outcome).timed()) return aspects;
  std::vector<double> events;
  for (const TimeToEvent& one : targets.Times(bags)) events.push_back(one.event);
  aspects.emplace_back("whether a bag has an event", std::move(events));
  return aspects;
}

}  // namespace

absl::Status BagColumn::CheckShape(const DataSet& data, const v1::BagColumn& column) {
  const auto too_long = [](const std::string& text) { return text.size() > kMaxTextBytes; };
  if (too_long(column.name()) || std::ranges::any_of(column.values(), too_long))
    return Invalid("a column's name or value is longer than ", kMaxTextBytes, " bytes");
  if (static_cast<size_t>(column.values_size()) != data.size()) {
    return Invalid("the column '", column.name(), "' has ", column.values_size(),
                   " entries, but there are ", data.size(), " bags");
  }
  return absl::OkStatus();
}

absl::StatusOr<BagColumn> BagColumn::Create(const DataSet& data, const v1::BagColumn& column) {
  MILSERVE_RETURN_IF_ERROR(CheckShape(data, column));
  const std::vector<std::string> texts =
      UnifySpellings(std::vector(column.values().begin(), column.values().end()));
  std::map<std::string, uint32_t> positions;
  for (const std::string& text : texts) positions.try_emplace(text, kMissing);
  BagColumn result{column.name()};
  for (const auto& [text, position] : positions) {
    if (!MeansMissing(text)) result.values.push_back(text);
  }
  if (result.values.empty()) return Invalid("the column '", column.name(), "' is blank throughout");
  if (result.values.size() > kMaxValues) {
    return Invalid("the column '", column.name(), "' has ", result.values.size(),
                   " different values, and the limit is ", kMaxValues,
                   "; put measurements into a few ranges first");
  }
  std::ranges::stable_sort(
      result.values, {}, [](const std::string& text) { return NumberOf(text).value_or(HUGE_VAL); });
  for (uint32_t i = 0; i < result.values.size(); ++i) positions[result.values[i]] = i;
  for (const std::string& text : texts) result.of_bag.push_back(positions[text]);
  return result;
}

bool BagColumn::Explains(const DataSet& data, const Targets& targets, double share) const {
  const BagIndexes bags = OneForEachGroup(data, *this);
  for (size_t output = 0; output < targets.outputs(); ++output) {
    if (ExplainedShare(*this, bags, RankResponses(targets, output, bags)) >= share) return true;
  }
  return false;
}

std::optional<std::string> BagColumn::FindConfounding(const DataSet& data,
                                                      const Targets& targets) const {
  const BagIndexes bags = OneForEachGroup(data, *this);
  std::pair<double, std::string> strongest;
  for (const auto& [words, outcome] : AspectsOf(targets, bags))
    strongest = std::max(strongest, {ExplainedShare(*this, bags, outcome), words});
  if (strongest.first < kDecisive) return std::nullopt;
  return absl::StrFormat(
      "the column '%s' all but decides %s, as it explains %.0f%% of its variance. The two are "
      "confounded: a model may recognize '%s' instead, and figures within one of its values say "
      "little",
      name, strongest.second, 100 * strongest.first, name);
}

}  // namespace milserve
