#include "client/readers/groups.h"

#include <algorithm>
#include <string>
#include <unordered_map>
#include <vector>

#include "client/cpp/text.h"
#include "core/base/spelling.h"
#include "core/base/status.h"

namespace milserve::client {
namespace {

// For each bag, the first bag of its group.
using Partition = std::vector<size_t>;

Partition PartitionOf(const GroupColumn& column) {
  std::unordered_map<std::string, size_t> first_bags;
  Partition partition;
  for (const std::string& value : column.values) {
    const size_t bag = partition.size();
    partition.push_back(
        MeansMissing(value) ? bag : first_bags.emplace(ValueKey(value), bag).first->second);
  }
  return partition;
}

// Whether it keeps bags together that are not joined anyway.
bool LinksBags(const Partition& partition, const std::vector<std::string>& owners) {
  for (size_t bag = 0; bag < partition.size(); ++bag) {
    if (partition[bag] != bag && (owners.empty() || owners[bag] != owners[partition[bag]])) {
      return true;
    }
  }
  return false;
}

absl::StatusOr<const GroupColumn*> ChooseGroupColumn(const Draft& draft) {
  const GroupColumn* chosen = nullptr;
  Partition agreed;
  for (const GroupColumn& column : draft.group_columns) {
    Partition partition = PartitionOf(column);
    if (!LinksBags(partition, draft.owners)) continue;
    if (chosen == nullptr) {
      chosen = &column;
      agreed = std::move(partition);
    } else if (partition != agreed) {
      return Invalid("the columns ", Quote(chosen->name), " and ", Quote(column.name),
                     " disagree about which bags belong together; name the one that says whose ",
                     "they are with --group-by, or add --no-groups");
    }
  }
  if (chosen != nullptr) return chosen;
  // None makes a difference. The bags' own column at least has one value for each.
  const auto own = std::ranges::find(draft.group_columns, draft.data.roles.bag, &GroupColumn::name);
  return own != draft.group_columns.end() ? &*own : &draft.group_columns.front();
}

}  // namespace

absl::Status AssignGroups(Draft& draft) {
  if (draft.group_columns.empty()) return absl::OkStatus();
  MILSERVE_ASSIGN_OR_RETURN(const GroupColumn* column, ChooseGroupColumn(draft));
  draft.data.roles.group = column->name;
  const std::vector<std::string> groups = UnifySpellings(column->values);
  for (size_t i = 0; i < groups.size(); ++i) {
    if (!MeansMissing(groups[i])) draft.data.bags[i].group = groups[i];
  }
  return absl::OkStatus();
}

}  // namespace milserve::client
