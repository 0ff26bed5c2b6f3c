#include "core/evaluation/folds.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <unordered_map>

#include "core/bags/limits.h"
#include "core/base/listing.h"
#include "core/base/status.h"

namespace milserve {
namespace {

constexpr uint32_t kNeverTested = UINT32_MAX;

// For each group, the positions of its bags in `bags`.
std::vector<std::vector<uint32_t>> GatherGroups(const DataSet& data,
                                                std::span<const uint32_t> bags) {
  std::vector<std::vector<uint32_t>> groups;
  std::unordered_map<uint32_t, size_t> positions;
  for (uint32_t i = 0; i < bags.size(); ++i) {
    const auto [entry, is_new] = positions.try_emplace(data.group(bags[i]), groups.size());
    if (is_new) groups.emplace_back();
    groups[entry->second].push_back(i);
  }
  return groups;
}

// For each of some sets of bags, a fold. `counts` is [set][stratum]. It seeks the least sum of
// squares of each fold's share of each stratum, which is reached where all are even.
std::vector<uint32_t> BalanceSets(const std::vector<std::vector<double>>& counts, size_t folds,
                                  Random random) {
  const size_t strata = counts.front().size();
  std::vector<double> totals(strata, 1e-9);
  std::vector<double> sizes(counts.size());
  for (size_t set = 0; set < counts.size(); ++set) {
    for (size_t k = 0; k < strata; ++k) {
      totals[k] += counts[set][k];
      sizes[set] += counts[set][k];
    }
  }
  std::vector<uint32_t> order = random.Sample(counts.size(), counts.size());
  // Only roughly the largest first, so that another seed gives other folds.
  for (double& size : sizes) size *= 1 + random.Uniform() / 2;
  std::ranges::stable_sort(order, std::greater(), [&](uint32_t set) { return sizes[set]; });
  std::vector<std::vector<double>> shares(folds, std::vector<double>(strata));
  std::vector<size_t> members(folds);
  std::vector<uint32_t> fold_of(counts.size());
  const auto move = [&](uint32_t set, int sign) {
    members[fold_of[set]] += sign;
    for (size_t k = 0; k < strata; ++k)
      shares[fold_of[set]][k] += sign * counts[set][k] / totals[k];
  };
  constexpr int kPasses = 4;
  for (int pass = 0; pass < kPasses; ++pass) {
    for (const uint32_t set : order) {
      if (pass > 0) move(set, -1);
      // An empty fold comes first, so that none stays so.
      std::vector<std::tuple<bool, double, size_t>> loads(folds);
      for (size_t fold = 0; fold < folds; ++fold) {
        double load = 0;
        for (size_t k = 0; k < strata; ++k) load += shares[fold][k] * counts[set][k] / totals[k];
        loads[fold] = {members[fold] > 0, load, members[fold]};
      }
      fold_of[set] = std::ranges::min_element(loads) - loads.begin();
      move(set, 1);
    }
  }
  return fold_of;
}

absl::Status CheckFoldCount(size_t folds, size_t repeats) {
  if (folds >= 2 && folds * repeats <= SplitPlan::kMaxSplits) return absl::OkStatus();
  return Invalid("use at least 2 folds, and at most ", SplitPlan::kMaxSplits, " over all repeats");
}

std::string DrawnFrom(uint64_t seed, size_t repeats) {
  return absl::StrCat(" drawn from seed ", seed,
                      repeats > 1 ? absl::StrCat(", in ", repeats, " repeats") : "");
}

}  // namespace

BagIndexes SortedById(const DataSet& data, BagIndexes bags) {
  std::ranges::sort(bags, {}, [&](uint32_t bag) {
    return std::pair(data.bag(bag).id.size(), std::string_view(data.bag(bag).id));
  });
  return bags;
}

std::vector<uint32_t> DrawFolds(const DataSet& data, const Targets& targets,
                                std::span<const uint32_t> bags, size_t folds, Random random) {
  const std::vector<std::vector<uint32_t>> groups = GatherGroups(data, bags);
  std::vector<size_t> totals(targets.strata());
  for (const uint32_t bag : bags) ++totals[targets.stratum(bag)];
  std::vector<uint32_t> order = random.Sample(groups.size(), groups.size());
  std::ranges::stable_sort(order, std::greater(),
                           [&](uint32_t group) { return groups[group].size(); });

  // Each group, largest first, joins the fold that has the least of its strata so far.
  std::vector<std::vector<size_t>> counts(folds, std::vector<size_t>(totals.size()));
  std::vector<size_t> sizes(folds);
  std::vector<uint32_t> fold_of(bags.size());
  for (const uint32_t group : order) {
    std::vector<std::pair<double, size_t>> loads(folds);
    for (size_t fold = 0; fold < folds; ++fold) {
      loads[fold].second = sizes[fold];
      for (const uint32_t i : groups[group]) {
        const uint32_t label = targets.stratum(bags[i]);
        loads[fold].first +=
            static_cast<double>(counts[fold][label]) / totals[label] / totals[label];
      }
    }
    const size_t fold = std::ranges::min_element(loads) - loads.begin();
    for (const uint32_t i : groups[group]) {
      fold_of[i] = fold;
      ++counts[fold][targets.stratum(bags[i])];
      ++sizes[fold];
    }
  }
  return fold_of;
}

absl::StatusOr<SplitPlan> SplitPlan::Create(const DataSet& data, const Targets& targets,
                                            const v1::FoldPlan& plan, uint64_t seed) {
  constexpr size_t kMaxRepeats = 100;
  constexpr size_t kMaxProbabilities = 20'000'000;
  const size_t repeats =
      std::max<size_t>({1, plan.repeats(), static_cast<size_t>(plan.assignments_size())});
  if (repeats > kMaxRepeats)
    return Invalid("there are ", repeats, " repeats; use 1 to ", kMaxRepeats);
  if (repeats * data.size() * (targets.names().size() + 8) > kMaxProbabilities * 4) {
    return Invalid(
        "that many bags, classes and repeats give too large a report; use fewer repeats");
  }
  SplitPlan result;
  for (size_t bag = 0; bag < data.size(); ++bag) result.groups_.push_back(data.group(bag));
  if (plan.has_by()) {
    if (!plan.assignments().empty())
      return Invalid("the values of a column make the folds, so give no other folds");
    MILSERVE_RETURN_IF_ERROR(result.DivideByColumn(data, targets, plan, seed));
  } else if (plan.assignments().empty()) {
    MILSERVE_RETURN_IF_ERROR(result.Draw(data, targets, plan, seed));
  } else if (plan.folds() > 0 || plan.repeats() > 0) {
    return Invalid("give either the folds themselves or their number, not both");
  } else {
    result.description_ =
        absl::StrCat("given folds", repeats > 1 ? absl::StrCat(", in ", repeats, " repeats") : "");
  }
  for (const v1::FoldAssignment& assignment : plan.assignments()) {
    const size_t repeat = result.tested_in_.size() + 1;
    MILSERVE_RETURN_IF_ERROR(Within(result.AddRepeat(data, assignment), "repeat ", repeat));
  }
  return result;
}

absl::Status SplitPlan::Draw(const DataSet& data, const Targets& targets, const v1::FoldPlan& plan,
                             uint64_t seed) {
  const size_t folds = plan.folds() > 0 ? plan.folds() : kUsualFolds;
  const size_t repeats = std::max(plan.repeats(), 1U);
  MILSERVE_RETURN_IF_ERROR(CheckFoldCount(folds, repeats));
  const BagIndexes all = SortedById(data, data.All());
  MILSERVE_RETURN_IF_ERROR(
      targets.FindScarcest(data, all).CheckFolds(folds, "use fewer folds or add bags"));
  for (uint32_t repeat = 0; repeat < repeats; ++repeat) {
    const std::vector<uint32_t> drawn =
        DrawFolds(data, targets, all, folds, Random(~seed).Fork(repeat));
    std::vector<std::string> names(all.size());
    for (size_t i = 0; i < all.size(); ++i) names[all[i]] = absl::StrCat(drawn[i] + 1);
    v1::FoldAssignment assignment;
    assignment.mutable_folds()->Add(names.begin(), names.end());
    MILSERVE_RETURN_IF_ERROR(AddRepeat(data, assignment));
  }
  description_ = absl::StrCat(folds, " stratified folds", DrawnFrom(seed, repeats));
  return absl::OkStatus();
}

absl::Status SplitPlan::DealValues(const Targets& targets, const BagColumn& column,
                                   const v1::FoldPlan& plan, uint64_t seed) {
  const size_t repeats = std::max(plan.repeats(), 1U);
  MILSERVE_RETURN_IF_ERROR(CheckFoldCount(plan.folds(), repeats));
  if (column.values.size() < plan.folds()) {
    return Invalid("the column '", column.name, "' has ", column.values.size(),
                   " values, fewer than the ", plan.folds(),
                   " folds; use fewer folds, or give no number for one fold for each value");
  }
  std::vector counts(column.values.size(), std::vector<double>(targets.strata()));
  for (size_t bag = 0; bag < column.of_bag.size(); ++bag) {
    if (column.of_bag[bag] != BagColumn::kMissing)
      ++counts[column.of_bag[bag]][targets.stratum(bag)];
  }
  for (uint32_t repeat = 0; repeat < repeats; ++repeat) {
    const std::vector<uint32_t> dealt =
        BalanceSets(counts, plan.folds(), Random(~seed).Fork(repeat));
    for (uint32_t& value : tested_in_.emplace_back(column.of_bag)) {
      if (value != BagColumn::kMissing) value = folds_.size() + dealt[value];
    }
    for (size_t fold = 1; fold <= plan.folds(); ++fold)
      folds_.emplace_back(repeat, absl::StrCat(fold));
  }
  description_ = absl::StrCat(plan.folds(), " folds of whole values of '", column.name, "'",
                              DrawnFrom(seed, repeats));
  return absl::OkStatus();
}

absl::Status SplitPlan::DivideByColumn(const DataSet& data, const Targets& targets,
                                       const v1::FoldPlan& plan, uint64_t seed) {
  static_assert(BagColumn::kMissing == kNeverTested && BagColumn::kMaxValues <= kMaxSplits);
  MILSERVE_ASSIGN_OR_RETURN(const BagColumn column, BagColumn::Create(data, plan.by()));
  if (column.values.size() < 2) {
    return Invalid("the column '", column.name, "' has only the value '", column.values.front(),
                   "', and folds need two or more");
  }
  if (plan.folds() > 0) {
    MILSERVE_RETURN_IF_ERROR(DealValues(targets, column, plan, seed));
  } else if (plan.repeats() > 0) {
    return Invalid(
        "with one fold for each value, all repeats would be the same; give a number of folds too");
  } else {
    for (const std::string& value : column.values) folds_.emplace_back(0, value);
    tested_in_.push_back(column.of_bag);
    description_ = absl::StrCat("one fold for each value of '", column.name, "'");
  }

  if (const auto warning = column.FindConfounding(data, targets)) warnings_.push_back(*warning);
  std::vector<std::string> blank;
  std::set<std::string> divided;
  std::unordered_map<uint32_t, size_t> first_of_group;
  for (size_t bag = 0; bag < data.size(); ++bag) {
    if (column.of_bag[bag] == BagColumn::kMissing) blank.push_back(data.bag(bag).id);
    const size_t first = first_of_group.try_emplace(data.named_group(bag), bag).first->second;
    if (column.of_bag[first] != column.of_bag[bag]) divided.insert(data.bag(first).group);
  }
  if (!blank.empty()) {
    warnings_.push_back(absl::StrCat("bags without a value of '", column.name,
                                     "' are only trained on: ", Listed(blank)));
  }
  if (!divided.empty()) {
    warnings_.push_back(
        absl::StrCat("some groups have several values of '", column.name,
                     "', and stay out of training whenever one of their bags is tested: ",
                     Listed(std::vector(divided.begin(), divided.end()))));
  }
  return absl::OkStatus();
}

absl::Status SplitPlan::AddRepeat(const DataSet& data, const v1::FoldAssignment& assignment) {
  if (static_cast<size_t>(assignment.folds_size()) != data.size()) {
    return Invalid("it assigns ", assignment.folds_size(), " bags, but there are ", data.size());
  }
  // Shorter names first, so that fold 10 follows fold 9.
  std::map<std::pair<size_t, std::string>, uint32_t> splits;
  for (const std::string& fold : assignment.folds()) {
    if (fold.size() > kMaxTextBytes)
      return Invalid("a fold's name is longer than ", kMaxTextBytes, " bytes");
    if (!fold.empty()) splits[{fold.size(), fold}];
  }
  if (splits.empty()) return Invalid("it tests no bag");
  if (size() + splits.size() > kMaxSplits)
    return Invalid("there are more than ", kMaxSplits, " folds in all");
  for (auto& [key, split] : splits) {
    split = folds_.size();
    folds_.emplace_back(tested_in_.size(), key.second);
  }

  std::vector<uint32_t>& tested_in = tested_in_.emplace_back();
  std::unordered_map<uint32_t, size_t> first_of_group;
  for (size_t bag = 0; bag < data.size(); ++bag) {
    const std::string& fold = assignment.folds(bag);
    tested_in.push_back(fold.empty() ? kNeverTested : splits[{fold.size(), fold}]);
    const size_t first = first_of_group.try_emplace(data.named_group(bag), bag).first->second;
    if (tested_in[first] != tested_in[bag]) {
      return Invalid("it divides group '", data.bag(bag).group, "': bags '", data.bag(first).id,
                     "' and '", data.bag(bag).id,
                     "' are in different folds, so the estimate would be too good; keep each group "
                     "in one fold");
    }
  }
  return absl::OkStatus();
}

size_t SplitPlan::folds_in_first_repeat() const {
  return std::ranges::count(folds_, 0U, [](const auto& fold) { return fold.first; });
}

Split SplitPlan::Get(size_t index) const {
  const auto& [repeat, fold] = folds_[index];
  Split split{.repeat = repeat + 1, .fold = fold};
  std::vector<bool> tested(groups_.size());
  for (uint32_t bag = 0; bag < groups_.size(); ++bag) {
    if (tested_in_[repeat][bag] != kNeverTested) split.cohort.push_back(bag);
    if (tested_in_[repeat][bag] != index) continue;
    split.test.push_back(bag);
    tested[groups_[bag]] = true;
  }
  for (uint32_t bag = 0; bag < groups_.size(); ++bag) {
    if (!tested[groups_[bag]]) split.train.push_back(bag);
  }
  return split;
}

}  // namespace milserve
