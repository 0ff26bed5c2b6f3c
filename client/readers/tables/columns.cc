#include "client/readers/tables/columns.h"

#include <algorithm>
#include <unordered_map>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "core/base/spelling.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/conventions/groups.h"

namespace milserve::client {

bool NamesAnId(absl::string_view column) {
  return NamesASubject(column) || std::ranges::count(kIdNames, NameKey(column), NameKey) > 0;
}

absl::StatusOr<Column> Header::FindByName(absl::string_view flag, absl::string_view name) const {
  std::vector<size_t> exact;
  std::vector<size_t> loose;
  const std::string key = NameKey(name);
  for (size_t i = 0; i < names.size(); ++i) {
    if (names[i] == name) exact.push_back(i);
    if (NameKey(names[i]) == key) loose.push_back(i);
  }
  const std::vector<size_t>& found = exact.empty() ? loose : exact;
  if (found.size() > 1) {
    return Invalid("columns ", found[0] + 1, " and ", found[1] + 1, " are both named ", Quote(name),
                   "; give ", flag, " the position of one");
  }
  return found.empty() ? Column() : found.front();
}

absl::StatusOr<Column> Header::Find(absl::string_view flag, const std::string& given,
                                    UsualNames usual) const {
  if (given.empty()) {
    for (const char* name : usual) {
      MILSERVE_ASSIGN_OR_RETURN(const Column column, FindByName(flag, name));
      if (column) return column;
    }
    return Column();
  }
  MILSERVE_ASSIGN_OR_RETURN(const Column column, FindByName(flag, given));
  if (column) return column;
  size_t position = 0;
  if (absl::SimpleAtoi(given, &position) && position >= 1 && position <= names.size()) {
    return Column(position - 1);
  }
  return Invalid(
      flag, ": there is no column ", Quote(given), "; ",
      named ? "the columns are " + QuotedList(names)
            : absl::StrCat("they have no names, so give a position from 1 to ", names.size()));
}

absl::StatusOr<std::vector<size_t>> Header::FindAll(absl::string_view flag,
                                                    std::span<const std::string> given) const {
  std::unordered_map<std::string, std::vector<size_t>> by_key;
  for (size_t i = 0; !given.empty() && i < names.size(); ++i)
    by_key[NameKey(names[i])].push_back(i);
  std::vector<size_t> columns;
  for (const std::string& name : given) {
    if (name.empty()) continue;
    const std::vector<size_t>& alike = by_key[NameKey(name)];
    size_t position = 0;
    if (alike.size() == 1) {
      columns.push_back(alike.front());
    } else if (alike.empty() && absl::SimpleAtoi(name, &position) && position - 1 < names.size()) {
      columns.push_back(position - 1);
    } else {
      MILSERVE_ASSIGN_OR_RETURN(const Column column, Find(flag, name));
      if (column) columns.push_back(*column);
    }
  }
  return columns;
}

absl::StatusOr<std::vector<size_t>> Header::FindGroups(const ReadOptions& options) const {
  MILSERVE_ASSIGN_OR_RETURN(const Column given, Find("--group-by", options.group_by));
  std::vector<size_t> columns;
  if (options.purpose == Purpose::kPredict) return columns;
  if (given) return std::vector{*given};
  const Column label = Find("--label-column", options.label_column).value_or(Column());
  for (size_t i = 0; !options.no_groups && i < names.size(); ++i) {
    if (i != label && NamesASubject(names[i])) columns.push_back(i);
  }
  return columns;
}

absl::StatusOr<Column> Header::FindOwner(const ReadOptions& options) const {
  if (!options.bag_by.empty() || options.model_bag_by.empty()) {
    return Find("--bag-by", options.bag_by);
  }
  return FindByName("--bag-by", options.model_bag_by);
}

bool Header::IsNameless(size_t column) const {
  return named && (names[column].empty() || absl::StartsWith(names[column], "Unnamed: "));
}

std::string Header::Name(Column column) const {
  if (!column) return "";
  return names[*column].empty() ? absl::StrCat(*column + 1) : names[*column];
}

}  // namespace milserve::client
