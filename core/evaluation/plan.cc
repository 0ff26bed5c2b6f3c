#include "core/evaluation/plan.h"

#include <algorithm>
#include <map>

#include "core/base/status.h"

namespace milserve {
namespace {

// The learning curve trains on one, two and three of that many parts.
constexpr size_t kQuarters = 4;

// Whether no two groups share a value, so that any folds hold the values out.
bool LiesWithinGroups(const DataSet& data, const BagColumn& column) {
  std::map<uint32_t, uint32_t> group_of_value;
  return std::ranges::all_of(data.All(), [&](uint32_t bag) {
    const uint32_t group = data.named_group(bag);
    return group_of_value.try_emplace(column.of_bag[bag], group).first->second == group;
  });
}

}  // namespace

absl::StatusOr<EvaluationPlan> EvaluationPlan::Create(const DataSet& data, const Targets& targets,
                                                      const EvaluationAsked& asked) {
  constexpr size_t kMostSites = 4;
  constexpr size_t kMostOffered = 16;
  EvaluationPlan plan(data, targets, asked.seed);
  if (asked.folds) {
    MILSERVE_ASSIGN_OR_RETURN(plan.splits_,
                              SplitPlan::Create(data, targets, *asked.folds, asked.seed));
    plan.size_ = plan.splits_->size();
    if (asked.folds->has_by())
      MILSERVE_RETURN_IF_ERROR(plan.AddSite(asked.folds->by(), BagColumn::kConfounding, asked));
  } else if (asked.learning_curve) {
    return Invalid("a learning curve trains models, so it cannot be had for a trained one");
  }
  for (const v1::BagColumn& site :
       std::span(asked.sites).first(std::min(asked.sites.size(), kMostOffered))) {
    if (plan.sites_.size() < kMostSites)
      MILSERVE_RETURN_IF_ERROR(plan.AddSite(site, BagColumn::kConfounding, asked));
  }
  if (asked.by) {
    MILSERVE_ASSIGN_OR_RETURN(plan.by_, BagColumn::Create(data, *asked.by));
    // It may be the stage or the sex, which are no nuisance and may well go with the outcome.
    MILSERVE_RETURN_IF_ERROR(plan.AddSite(*asked.by, BagColumn::kDecisive, asked));
  }
  for (size_t point = 1; asked.learning_curve && point < kQuarters; ++point)
    plan.curve_.push_back(plan.AddParts(plan.splits_->folds_in_first_repeat()));
  return plan;
}

EvaluationPlan::Parts EvaluationPlan::AddParts(size_t count) {
  size_ += count;
  return {size_ - count, count};
}

absl::Status EvaluationPlan::AddSite(const v1::BagColumn& given, double confounding,
                                     const EvaluationAsked& asked) {
  // With more values, they are dealt into the usual number of folds.
  constexpr size_t kMostSingleFolds = 10;
  MILSERVE_RETURN_IF_ERROR(BagColumn::CheckShape(*data_, given));
  absl::StatusOr<BagColumn> column = BagColumn::Create(*data_, given);
  // Nobody asked for it, so one that is blank or has too many values is no fault.
  if (!column.ok() || column->values.size() < 2 || 2 * column->values.size() > data_->size() ||
      std::ranges::any_of(sites_,
                          [&](const Site& one) { return one.column.name == given.name(); })) {
    return absl::OkStatus();
  }
  Site& site = sites_.emplace_back(Site{*std::move(column)});
  site.confounded = site.column.Explains(*data_, *targets_, confounding);
  if (!site.confounded || !splits_) return absl::OkStatus();
  if ((asked.folds->has_by() && asked.folds->by().name() == given.name()) ||
      LiesWithinGroups(*data_, site.column)) {
    site.held_out = {0, splits_->size()};
    return absl::OkStatus();
  }
  v1::FoldPlan whole_values;
  *whole_values.mutable_by() = given;
  if (site.column.values.size() > kMostSingleFolds) whole_values.set_folds(SplitPlan::kUsualFolds);
  MILSERVE_ASSIGN_OR_RETURN(site.splits, SplitPlan::Create(*data_, *targets_, whole_values, seed_));
  site.held_out = AddParts(site.splits->size());
  return absl::OkStatus();
}

Split EvaluationPlan::Get(size_t index) const {
  const auto holds = [&](Parts parts) { return index - parts.first < parts.count; };
  for (const Site& site : sites_) {
    if (site.splits && holds(site.held_out)) return site.splits->Get(index - site.held_out.first);
  }
  const auto point = std::ranges::find_if(curve_, holds);
  if (point == curve_.end()) return splits_->Get(index);
  // Each point has the groups of the one before it.
  Split split = splits_->Get(index - point->first);
  const BagIndexes all = SortedById(*data_, std::exchange(split.train, {}));
  const std::vector<uint32_t> quarters =
      DrawFolds(*data_, *targets_, all, kQuarters, Random(seed_).Fork(index - point->first));
  for (size_t i = 0; i < all.size(); ++i) {
    if (quarters[i] <= point - curve_.begin()) split.train.push_back(all[i]);
  }
  std::ranges::sort(split.train);
  return split;
}

std::span<const v1::SplitResult> ResultsOf(std::span<const v1::SplitResult> all,
                                           EvaluationPlan::Parts parts) {
  if (parts.first + parts.count > all.size()) return {};
  const std::span own = all.subspan(parts.first, parts.count);
  const auto is_empty = [](const v1::SplitResult& one) { return one.predictions().empty(); };
  return std::ranges::any_of(own, is_empty) ? own.first(0) : own;
}

}  // namespace milserve
