#include "client/readers/study/groups.h"

#include <algorithm>
#include <string>
#include <unordered_map>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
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

// The part of a bag's id that names its patient: TCGA-05-4250 of TCGA-05-4250-01Z-00-DX1, or
// patient_007 of patient_007_node_2. Empty if it has none.
std::string SubjectInId(absl::string_view id) {
  constexpr size_t kNone = absl::string_view::npos;
  constexpr absl::string_view kBarcode = "TCGA-05-4250";
  id.remove_prefix(id.rfind('/') + 1);
  if (id.size() > kBarcode.size() && absl::StartsWithIgnoreCase(id, "TCGA-") && id[7] == '-' &&
      id[kBarcode.size()] == '-') {
    return std::string(id.substr(0, kBarcode.size()));
  }
  const size_t digits = id.find_first_of("0123456789");
  const size_t end = id.find_first_not_of("0123456789", digits);
  if (end == kNone || absl::ascii_isalnum(id[end]) || !NamesASubject(id.substr(0, digits)))
    return "";
  return std::string(id.substr(0, end));
}

// Where no column names a subject.
absl::Status FindUnnamedGroups(Draft& draft) {
  GroupColumn in_ids{"the patient in the id"};
  for (const Bag& bag : draft.data.bags) in_ids.values.push_back(SubjectInId(bag.id));
  if (std::ranges::any_of(in_ids.values, [](const std::string& one) { return !one.empty(); })) {
    for (size_t i = 0; i < in_ids.values.size(); ++i) {
      if (in_ids.values[i].empty()) in_ids.values[i] = draft.data.bags[i].id;
    }
    draft.group_columns.push_back(std::move(in_ids));
  } else if (!draft.doubtful_group.empty()) {
    return Invalid("several bags share a value of ", Quote(draft.doubtful_group),
                   ", as a patient's slides would. If they belong together, add --group-by ",
                   Printable(draft.doubtful_group), "; if not, add --no-groups");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status AssignGroups(Draft& draft, const ReadOptions& options) {
  if (draft.group_columns.empty() && draft.owners.empty() && !options.no_groups &&
      options.purpose != Purpose::kPredict) {
    MILSERVE_RETURN_IF_ERROR(FindUnnamedGroups(draft));
  }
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
