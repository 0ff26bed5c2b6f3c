#include "core/evaluation/subgroups.h"

#include <algorithm>
#include <map>

#include "core/base/status.h"
#include "core/conventions/words.h"

namespace milserve {
namespace {

void CountSubgroup(const DataSet& data, const Targets& targets, const BagIndexes& bags,
                   v1::Subgroup& out) {
  out.set_bags(bags.size());
  if (data.grouped()) out.set_groups(data.CountGroups(bags));
  out.set_events(targets.CountEvents(bags));
  if (targets.classes().names.size() == 2)
    out.add_class_bags(std::ranges::count(targets.Values(0, bags), 0.0));
  for (size_t output = 0; targets.yes_or_no() && output < targets.outputs(); ++output)
    out.add_class_bags(std::ranges::count(targets.Values(output, bags), 1.0));
}

}  // namespace

absl::Status WriteSubgroups(const DataSet& data, const Targets& targets, const BagColumn& column,
                            std::span<const Predictions> folds, const FoldSummary& whole,
                            v1::EvaluationReport& report, Progress progress) {
  std::map<uint32_t, Predictions> by_value;
  for (const Predictions& fold : folds) {
    for (const v1::HeldOutPrediction* one : fold)
      by_value[column.of_bag[one->bag_index()]].push_back(one);
  }
  report.set_subgroup_column(column.name);
  for (const auto& [value, predictions] : by_value) {
    v1::Subgroup& out = *report.add_subgroups();
    out.set_value(value == BagColumn::kMissing ? kMissingName : column.values[value]);
    CountSubgroup(data, targets, TestedBags({&predictions, 1}), out);
    MILSERVE_ASSIGN_OR_RETURN(
        const FoldSummary summary,
        FoldSummary::Create(targets.outcome().task(), {predictions}, progress));
    *out.mutable_figures() = summary.Figures(FoldSummary::kPooled, &whole);
  }
  return absl::OkStatus();
}

}  // namespace milserve
