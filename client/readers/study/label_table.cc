#include "client/readers/study/label_table.h"

#include <algorithm>
#include <filesystem>
#include <set>
#include <utility>
#include <vector>

#include "client/readers/limits.h"
#include "client/readers/study/bag_matcher.h"
#include "client/readers/tables/joined_table.h"
#include "core/base/spelling.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/conventions/groups.h"

namespace milserve::client {
namespace {

// A table, and the column of it that names the bags.
struct NamingTable {
  TextTable table;
  absl::StatusOr<size_t> id = size_t{0};
  // The rows whose id names a bag.
  size_t matches = 0;
};

size_t CountMatches(const TextTable& table, size_t column, const BagMatcher& matcher,
                    bool with_numbers) {
  size_t matches = 0;
  for (size_t row = 0; row < table.rows(); ++row) {
    const absl::string_view cell = table.Cell(row, column);
    if ((with_numbers || !NumberOf(cell)) && matcher.Find(cell)) ++matches;
  }
  return matches;
}

absl::StatusOr<NamingTable> ReadNamingTable(const std::string& path, ReadOptions options,
                                            const BagMatcher& matcher) {
  MILSERVE_ASSIGN_OR_RETURN(TextTable table, TextTable::Read(path, options));
  if (options.bag_column.empty()) table.StackSplitLists();
  const absl::StatusOr<size_t> id = FindIdColumn(table, options.bag_column, matcher);
  // A first row of nothing but text looks like a header, until it turns out to name a bag.
  if (id.ok() && !options.header && matcher.Find(table.header().names[*id])) {
    options.header = false;
    return ReadNamingTable(path, options, matcher);
  }
  const size_t matches = id.ok() ? CountMatches(table, *id, matcher, true) : 0;
  return NamingTable{std::move(table), id, matches};
}

struct LabelColumns {
  size_t id = 0;
  OutcomeColumns facts;
  std::vector<size_t> groups;
  Column owner;
};

absl::StatusOr<LabelColumns> FindColumns(const Header& header, size_t id,
                                         const ReadOptions& options) {
  LabelColumns columns;
  columns.id = id;
  MILSERVE_ASSIGN_OR_RETURN(columns.owner, header.FindOwner(options));
  MILSERVE_ASSIGN_OR_RETURN(columns.groups, header.FindGroups(options));
  std::vector<size_t> candidates;
  for (size_t i = 0; i < header.names.size(); ++i) {
    if (i != id && i != columns.owner && std::ranges::count(columns.groups, i) == 0 &&
        !header.IsNameless(i) && !NamesAnId(header.names[i])) {
      candidates.push_back(i);
    }
  }
  MILSERVE_ASSIGN_OR_RETURN(columns.facts, FindOutcomeColumns(header, options, candidates));
  if (columns.facts.outcome.empty() && options.purpose == Purpose::kLearn) {
    return Invalid("it has no label column; name one with --label-column. Its columns are ",
                   QuotedList(header.names));
  }
  return columns;
}

// Returns whether each bag has a row.
absl::StatusOr<std::vector<bool>> ReadLabelRows(JoinedTable& table, const LabelColumns& columns,
                                                Facts& facts, std::vector<GroupColumn>& groups,
                                                Draft& draft) {
  const std::vector<Bag>& bags = draft.data.bags;
  BagMatcher matcher(bags);
  std::vector<bool> listed(bags.size());
  std::vector<absl::string_view> cells(table.header().names.size());
  const auto add_row = [&](size_t row) -> absl::Status {
    for (size_t i = 0; i < cells.size(); ++i) cells[i] = table.Cell(row, i);
    if (cells[columns.id].empty()) {
      draft.lines_without_id.push_back(absl::StrCat("line ", table.first().line(row)));
      return absl::OkStatus();
    }
    MILSERVE_ASSIGN_OR_RETURN(const std::optional<size_t> bag, matcher.Match(cells[columns.id]));
    if (!bag) {
      draft.unmatched_labels.emplace_back(cells[columns.id]);
      return draft.unmatched_labels.size() > kMaxBags ? TooManyBags() : absl::OkStatus();
    }
    listed[*bag] = true;
    const std::string& id = bags[*bag].id;
    MILSERVE_RETURN_IF_ERROR(facts.AddRow(columns.facts, *bag, id, cells,
                                          [&](size_t column) { return table.Plain(row, column); }));
    for (size_t i = 0; i < groups.size(); ++i) {
      MILSERVE_RETURN_IF_ERROR(groups[i].Set(*bag, id, cells[columns.groups[i]]));
    }
    if (!columns.owner) return absl::OkStatus();
    return SetOnce(id, "--bag-by value", cells[*columns.owner], draft.owners[*bag]);
  };
  for (size_t row = 0; row < table.first().rows(); ++row) {
    MILSERVE_RETURN_IF_ERROR(Within(add_row(row), "line ", table.first().line(row)));
  }
  return listed;
}

// Of the columns without a role, each with one cell for each id.
absl::Status AskAboutOtherColumns(const JoinedTable& table, const LabelColumns& columns) {
  std::vector<size_t> used = columns.facts.All();
  used.push_back(columns.id);
  for (const Column column : columns.facts.strata) used.push_back(column.value_or(columns.id));
  std::set<absl::string_view> ids;
  std::vector<size_t> rows;
  for (size_t row = 0; row < table.first().rows(); ++row) {
    if (ids.insert(table.Cell(row, columns.id)).second) rows.push_back(row);
  }
  for (size_t i = 0; i < table.header().names.size(); ++i) {
    if (std::ranges::count(used, i) > 0) continue;
    TextColumn column{table.header().names[i]};
    for (const size_t row : rows) column.cells.emplace_back(table.Cell(row, i));
    MILSERVE_RETURN_IF_ERROR(AskAboutRepeatedIds(column, table.IsKey(i)));
  }
  return absl::OkStatus();
}

// The table's columns come before the data's, and replace those of the same name.
void TakeColumns(Facts facts, std::vector<GroupColumn> groups, Draft& draft) {
  for (GroupColumn& own : draft.group_columns) {
    const auto same_name = [&](const GroupColumn& one) {
      return NameKey(one.name) == NameKey(own.name);
    };
    if (std::ranges::none_of(groups, same_name)) groups.push_back(std::move(own));
  }
  draft.group_columns = std::move(groups);
  for (size_t i = 0; i < draft.facts.covariates.size(); ++i) {
    if (facts.covariates[i].name.empty()) facts.covariates[i] = draft.facts.covariates[i];
  }
  for (size_t i = 0; i < draft.facts.strata.size(); ++i) {
    if (facts.strata[i].name.empty()) facts.strata[i] = draft.facts.strata[i];
  }
  facts.MoveSitesTo(draft.data.bags);
  draft.facts = std::move(facts);
}

absl::Status ApplyJoinedTable(JoinedTable& table, size_t id, const ReadOptions& options,
                              Draft& draft) {
  const Header& header = table.header();
  MILSERVE_ASSIGN_OR_RETURN(const LabelColumns columns, FindColumns(header, id, options));
  BagCollection& data = draft.data;
  data.warnings.insert(data.warnings.end(), columns.facts.warnings.begin(),
                       columns.facts.warnings.end());
  data.roles.bag = header.Name(columns.owner.value_or(id));
  if (columns.owner) {
    data.bag_by = data.roles.bag;
    data.roles.slide = header.Name(id);
    draft.owners.resize(data.bags.size());
  }
  std::vector<GroupColumn> groups;
  groups.reserve(columns.groups.size());
  for (const size_t column : columns.groups) {
    groups.push_back({header.Name(column), std::vector<std::string>(data.bags.size())});
  }
  Facts facts(header, columns.facts);
  draft.unmatched_labels = table.unmatched();
  MILSERVE_ASSIGN_OR_RETURN(const std::vector<bool> listed,
                            ReadLabelRows(table, columns, facts, groups, draft));
  // A table that only lends covariates may be that of a whole cohort, but must know every bag.
  if (options.purpose == Purpose::kPredict && !columns.owner && !columns.facts.All().empty()) {
    draft.unmatched_labels.clear();
    for (size_t i = 0; i < listed.size(); ++i) {
      if (!listed[i]) draft.unlisted_bags.insert(data.bags[i].id);
    }
  }
  TakeColumns(std::move(facts), std::move(groups), draft);
  if (draft.group_columns.empty()) draft.doubt_of_groups = AskAboutOtherColumns(table, columns);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<size_t> FindIdColumn(const TextTable& table, const std::string& given,
                                    const BagMatcher& matcher) {
  const Header& header = table.header();
  MILSERVE_ASSIGN_OR_RETURN(const Column id, header.Find("--bag-column", given, kIdNames));
  if (id && (!given.empty() || CountMatches(table, *id, matcher, true) > 0)) {
    return *id;
  }
  std::vector<size_t> naming;
  for (size_t i = 0; header.named && i < header.names.size(); ++i) {
    if (CountMatches(table, i, matcher, false) > matcher.bags() / 2) naming.push_back(i);
  }
  if (naming.size() == 1) return naming.front();
  if (id) return *id;
  return Invalid("which column names the files? None is called slide_id, FILENAME or bag_id; ",
                 "give its name or position with --bag-column",
                 header.named ? ". The columns are " + QuotedList(header.names) : "");
}

std::vector<std::string> ListLabelColumns(const ReadOptions& options) {
  std::vector<std::string> names;
  for (const std::string& path : options.LabelTables()) {
    // A pipe can be read only once.
    if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored)) continue;
    if (const absl::StatusOr<TextTable> table = TextTable::Read(path, options); table.ok())
      names.insert(names.end(), table->header().names.begin(), table->header().names.end());
  }
  return names;
}

absl::Status ApplyLabelTables(const ReadOptions& options, Draft& draft) {
  const BagMatcher matcher(draft.data.bags);
  std::vector<NamingTable> tables;
  for (const std::string& path : options.LabelTables()) {
    absl::StatusOr<NamingTable> table = ReadNamingTable(path, options, matcher);
    MILSERVE_RETURN_IF_ERROR(Within(table.status(), Printable(path)));
    tables.push_back(*std::move(table));
  }
  // The one that names the most bags leads.
  const auto rank = [](const NamingTable& one) { return std::pair(one.matches, one.id.ok()); };
  const auto best = std::ranges::max_element(tables, {}, rank);
  std::rotate(tables.begin(), best, best + 1);
  const std::string where = Printable(tables.front().table.path());
  const absl::StatusOr<size_t> id = tables.front().id;
  MILSERVE_RETURN_IF_ERROR(Within(id.status(), where));
  if (const TextTable& table = tables.front().table;
      tables.front().matches == 0 && table.rows() > 0 && !draft.data.bags.empty()) {
    return Invalid(where, ": no id in its column ", Quote(table.header().Name(*id)),
                   " names a bag. It has ", Quote(table.Cell(0, *id)), ", and the data has ",
                   Quote(draft.data.bags.front().id),
                   "; spell them alike, or name another column with --bag-column");
  }
  JoinedTable joined(std::move(tables.front().table));
  for (NamingTable& other : std::span(tables).subspan(1)) {
    const std::string path = Printable(other.table.path());
    MILSERVE_RETURN_IF_ERROR(Within(joined.Join(std::move(other.table)), path));
  }
  MILSERVE_RETURN_IF_ERROR(Within(ApplyJoinedTable(joined, *id, options, draft), where,
                                  tables.size() > 1 ? " and the tables joined to it" : ""));
  return joined.CheckNumbers();
}

}  // namespace milserve::client
