#include "core/evaluation/instance_types.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>

#include "core/base/statistics.h"
#include "core/base/status.h"
#include "core/evaluation/intervals.h"

namespace milserve {
namespace {

enum Side : uint8_t { kFirst, kSecond, kNeither };

// For each of `bags`, its side of the contrast, whose names and sizes go to `out`.
std::vector<Side> DrawSides(const Targets& targets, size_t target, const BagIndexes& bags,
                            v1::TypeContrast& out) {
  const std::vector<std::string> names = targets.names();
  const std::vector<double> values = targets.Values(targets.outputs() == 1 ? 0 : target, bags);
  out.set_target(names.empty() ? targets.outcome().names(0) : names[target]);
  std::vector<Side> sides;
  sides.reserve(bags.size());
  if (targets.yes_or_no()) {
    out.set_first(out.target());
    out.set_second(targets.classes().names.size() == 2 ? names[0] : "not " + out.target());
    for (const double value : values)
      sides.push_back(std::isnan(value) ? kNeither : value == 1 ? kFirst : kSecond);
  } else if (TaskOf(targets).number()) {
    const double median = Quantile(values, 0.5);
    out.set_first(absl::StrCat("above ", median));
    out.set_second(absl::StrCat("at most ", median));
    for (const double value : values) sides.push_back(value > median ? kFirst : kSecond);
  } else {
    std::vector<double> events;
    for (const auto& [time, event] : targets.Times(bags)) {
      if (event) events.push_back(time);
    }
    const double median = events.empty() ? 0 : Quantile(events, 0.5);
    out.set_first(absl::StrCat("event by ", median));
    out.set_second(absl::StrCat("no event by ", median));
    for (const auto& [time, event] : targets.Times(bags))
      sides.push_back(time > median ? kSecond : event ? kFirst : kNeither);
  }
  out.set_first_bags(std::ranges::count(sides, kFirst));
  out.set_second_bags(std::ranges::count(sides, kSecond));
  return sides;
}

// What the bags of one group, or of all, have of one type, on each side.
struct TypeTotals {
  std::array<double, 2> contributions = {};
  std::array<double, 2> abundances = {};
  uint64_t instances = 0;
};
struct GroupTotals {
  std::array<double, 2> bags = {};
  std::map<absl::string_view, TypeTotals> types;
};

void AddBag(const v1::TypeSums& sums, int contrast, Side side, GroupTotals& totals) {
  const double rows = std::accumulate(sums.instances().begin(), sums.instances().end(), 0.0);
  ++totals.bags[side];
  for (int i = 0; i < sums.names_size(); ++i) {
    TypeTotals& type = totals.types[sums.names(i)];
    type.contributions[side] += sums.contributions(contrast * sums.names_size() + i);
    type.abundances[side] += sums.instances(i) / rows;
    type.instances += sums.instances(i);
  }
}

v1::TypeEffect EffectOf(absl::string_view name, const GroupTotals& all,
                        const std::map<uint32_t, GroupTotals>& groups) {
  const TypeTotals& type = all.types.at(name);
  const auto mean = [&](Side side) { return type.contributions[side] / all.bags[side]; };
  // The variance of a difference of means, with each group as one independent case.
  double variance = 0;
  for (const auto& entry : groups) {
    const GroupTotals& group = entry.second;
    const auto own = group.types.find(name);
    const auto residual = [&](Side side) {
      const double sum = own == group.types.end() ? 0 : own->second.contributions[side];
      return (sum - group.bags[side] * mean(side)) / all.bags[side];
    };
    variance += std::pow(residual(kFirst) - residual(kSecond), 2);
  }
  // The side with fewer groups decides how well that is known.
  const auto groups_on = [&](Side side) {
    return std::ranges::count_if(groups,
                                 [&](const auto& one) { return one.second.bags[side] > 0; });
  };
  const double fewer = std::max<double>(std::min(groups_on(kFirst), groups_on(kSecond)), 2);
  const v1::Figure difference =
      JudgeDifference(mean(kFirst) - mean(kSecond), variance * fewer / (fewer - 1), fewer - 1);
  v1::TypeEffect effect;
  effect.set_name(std::string(name));
  effect.set_instances(type.instances);
  effect.set_first_contribution(mean(kFirst));
  effect.set_second_contribution(mean(kSecond));
  effect.set_difference(difference.value());
  effect.set_low(difference.low());
  effect.set_high(difference.high());
  effect.set_first_abundance(type.abundances[kFirst] / all.bags[kFirst]);
  effect.set_second_abundance(type.abundances[kSecond] / all.bags[kSecond]);
  return effect;
}

}  // namespace

std::vector<size_t> ContrastedTargets(const Targets& targets) {
  constexpr size_t kMostContrasts = 16;
  if (targets.classes().names.size() == 2) return {1};
  std::vector<size_t> all(std::min(targets.outputs(), kMostContrasts));
  std::iota(all.begin(), all.end(), 0);
  return all;
}

void AddTypeSums(const v1::InstanceDetails& details, const Localization& found,
                 v1::TypeSums& sums) {
  std::vector<std::pair<uint32_t, double>> of_type(details.type_names_size());
  for (int row = 0; row < details.types_size(); ++row) {
    ++of_type[details.types(row)].first;
    of_type[details.types(row)].second += found.contributions[row];
  }
  const bool is_first = sums.contributions().empty();
  sums.set_column(details.type_column());
  for (int type = 0; type < details.type_names_size(); ++type) {
    const auto [instances, contribution] = of_type[type];
    if (instances == 0) continue;
    sums.add_contributions(contribution);
    if (!is_first) continue;
    sums.add_names(details.type_names(type));
    sums.add_instances(instances);
  }
}

absl::StatusOr<std::vector<v1::TypeContrast>> ContrastTypes(const DataSet& data,
                                                            const Targets& targets,
                                                            const BagIndexes& bags,
                                                            std::span<const v1::TypeSums> sums,
                                                            Progress progress) {
  constexpr size_t kMostTypes = 100;
  std::vector<v1::TypeContrast> contrasts;
  if (bags.empty()) return contrasts;
  const std::vector<size_t> contrasted = ContrastedTargets(targets);
  for (int index = 0; index < std::ssize(contrasted); ++index) {
    v1::TypeContrast contrast;
    contrast.set_column(sums.front().column());
    const std::vector<Side> sides = DrawSides(targets, contrasted[index], bags, contrast);
    GroupTotals all;
    std::map<uint32_t, GroupTotals> groups;
    for (size_t i = 0; i < bags.size(); ++i) {
      if (sides[i] == kNeither) continue;
      AddBag(sums[i], index, sides[i], all);
      AddBag(sums[i], index, sides[i], groups[data.group(bags[i])]);
    }
    if (all.bags[kFirst] == 0 || all.bags[kSecond] == 0 || groups.size() < kLeastGroups) continue;
    std::vector<v1::TypeEffect> effects;
    double total = 0;
    for (const auto& [name, type] : all.types) {
      MILSERVE_RETURN_IF_ERROR(progress.Check());
      total += std::abs(effects.emplace_back(EffectOf(name, all, groups)).difference());
    }
    std::ranges::stable_sort(effects, {},
                             [](const auto& one) { return -std::abs(one.difference()); });
    effects.resize(std::min(effects.size(), kMostTypes));
    for (v1::TypeEffect& effect : effects) {
      if (total > 0) effect.set_share(std::abs(effect.difference()) / total);
      *contrast.add_types() = std::move(effect);
    }
    contrasts.push_back(std::move(contrast));
  }
  return contrasts;
}

}  // namespace milserve
