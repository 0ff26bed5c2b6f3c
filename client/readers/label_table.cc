#include "client/readers/label_table.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "client/cpp/text.h"
#include "client/readers/bag_matcher.h"
#include "client/readers/delimited.h"
#include "client/readers/limits.h"
#include "client/readers/numbers.h"
#include "core/base/spelling.h"
#include "core/base/status.h"

namespace milserve::client {
namespace {

struct LabelColumns {
  size_t id = 0;
  Column label;
  std::vector<size_t> groups;
  Column owner;
};

absl::StatusOr<LabelColumns> FindColumns(const Header& header, const ReadOptions& options) {
  MILSERVE_ASSIGN_OR_RETURN(const Column id,
                            header.Find("--bag-column", options.bag_column, kIdNames));
  if (!id) {
    return Invalid("which column names the files? None is called slide_id, FILENAME or bag_id; ",
                   "give its name or position with --bag-column",
                   header.named ? ". The columns are " + QuotedList(header.names) : "");
  }
  LabelColumns columns;
  columns.id = *id;
  MILSERVE_ASSIGN_OR_RETURN(columns.owner, header.FindOwner(options));
  if (options.purpose == Purpose::kPredict) return columns;
  MILSERVE_ASSIGN_OR_RETURN(columns.groups, header.FindGroups(options));

  std::vector<size_t> candidates;
  for (size_t i = 0; i < header.names.size(); ++i) {
    const auto is_name = [&](const char* name) {
      return NameKey(name) == NameKey(header.names[i]);
    };
    if (i != id && i != columns.owner && std::ranges::count(columns.groups, i) == 0 &&
        !header.IsNameless(i) && !NamesASubject(header.names[i]) &&
        std::ranges::none_of(kIdNames, is_name)) {
      candidates.push_back(i);
    }
  }
  MILSERVE_ASSIGN_OR_RETURN(columns.label, header.FindLabel(options, candidates));
  if (!columns.label && options.purpose == Purpose::kLearn) {
    return Invalid("it has no label column; name one with --label-column. Its columns are ",
                   QuotedList(header.names));
  }
  return columns;
}

}  // namespace

absl::Status ApplyLabelTable(const ReadOptions& options, Draft& draft) {
  std::vector<std::string> keys(kIdNames.begin(), kIdNames.end());
  keys.insert(keys.end(), {options.bag_column, options.label_column});
  MILSERVE_ASSIGN_OR_RETURN(DelimitedFile file,
                            DelimitedFile::Open(options.labels, keys, options.header));
  const Header& header = file.header();
  MILSERVE_ASSIGN_OR_RETURN(const LabelColumns columns, FindColumns(header, options));

  std::vector<Bag>& bags = draft.data.bags;
  // A first row of nothing but text looks like a header, until it turns out to name a bag.
  if (!options.header && BagMatcher(bags).Match(header.names[columns.id]).value_or(Column())) {
    ReadOptions headerless = options;
    headerless.header = false;
    return ApplyLabelTable(headerless, draft);
  }
  ColumnRoles& roles = draft.data.roles;
  roles.bag = header.Name(columns.owner.value_or(columns.id));
  roles.label = header.Name(columns.label);
  std::vector<GroupColumn> groups;
  groups.reserve(columns.groups.size());
  for (const size_t column : columns.groups) {
    groups.push_back({header.Name(column), std::vector<std::string>(bags.size())});
  }
  if (columns.owner) {
    draft.data.bag_by = roles.bag;
    roles.slide = header.Name(columns.id);
    draft.owners.resize(bags.size());
  }

  BagMatcher matcher(bags);
  const auto add_row = [&](Cells cells, size_t) -> absl::Status {
    const absl::string_view id = Trim(cells[columns.id]);
    MILSERVE_ASSIGN_OR_RETURN(const std::optional<size_t> position, matcher.Match(id));
    if (!position) {
      draft.unmatched_labels.emplace_back(id);
      return draft.unmatched_labels.size() > kMaxBags ? TooManyBags() : absl::OkStatus();
    }
    Bag& bag = bags[*position];
    if (columns.label) {
      MILSERVE_RETURN_IF_ERROR(SetOnce(bag.id, "label", cells[*columns.label], bag.label));
    }
    for (size_t i = 0; i < groups.size(); ++i) {
      MILSERVE_RETURN_IF_ERROR(groups[i].Set(*position, bag.id, cells[columns.groups[i]]));
    }
    if (!columns.owner) return absl::OkStatus();
    return SetOnce(bag.id, "--bag-by value", cells[*columns.owner], draft.owners[*position]);
  };
  MILSERVE_RETURN_IF_ERROR(file.ForEachRow(add_row));
  // The table's columns come before the data's, and replace those of the same name.
  for (GroupColumn& own : draft.group_columns) {
    const auto same_name = [&](const GroupColumn& one) {
      return NameKey(one.name) == NameKey(own.name);
    };
    if (std::ranges::none_of(groups, same_name)) groups.push_back(std::move(own));
  }
  draft.group_columns = std::move(groups);
  return absl::OkStatus();
}

}  // namespace milserve::client
