#include "client/readers/tables/joined_table.h"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "client/readers/formats/format_list.h"
#include "client/readers/limits.h"
#include "client/readers/tables/delimited.h"
#include "client/readers/tables/outcome_columns.h"
#include "core/base/spelling.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/conventions/folds.h"
#include "core/conventions/groups.h"

namespace milserve::client {
namespace {

struct JoinKeys {
  std::vector<size_t> left;
  std::vector<size_t> right;
};

std::vector<size_t> SubjectColumns(const Header& header) {
  std::vector<size_t> columns;
  for (size_t i = 0; i < header.names.size(); ++i) {
    if (NamesASubject(header.names[i])) columns.push_back(i);
  }
  return columns;
}

absl::StatusOr<JoinKeys> FindJoinKeys(const Header& left, const Header& right) {
  JoinKeys shared;
  JoinKeys ids;
  for (size_t i = 0; i < right.names.size(); ++i) {
    if (!right.named || right.IsNameless(i)) continue;
    MILSERVE_ASSIGN_OR_RETURN(const Column same, left.FindByName("--labels", right.names[i]));
    if (!same) continue;
    JoinKeys& keys = NamesAnId(right.names[i]) ? ids : shared;
    keys.left.push_back(*same);
    keys.right.push_back(i);
  }
  if (!ids.left.empty()) return ids;
  JoinKeys subjects{SubjectColumns(left), SubjectColumns(right)};
  if (subjects.left.size() == 1 && subjects.right.size() == 1) return subjects;
  if (shared.left.size() == 1) return shared;
  return Invalid("which column joins the label tables? Give it the same name in both, such as ",
                 "patient_id. This one has ", QuotedList(right.names), ", and the other ",
                 QuotedList(left.names));
}

// Empty if a part of it is unknown, which joins nothing.
template <typename Table>
std::vector<std::string> KeyOfRow(const Table& table, size_t row,
                                  const std::vector<size_t>& columns) {
  std::vector<std::string> key;
  for (const size_t column : columns) {
    if (MeansMissing(table.Cell(row, column))) return {};
    key.push_back(TextKey(table.Cell(row, column)));
  }
  return key;
}

bool SameRows(const TextTable& table, size_t one, size_t other) {
  for (size_t i = 0; i < table.header().names.size(); ++i) {
    if (!table.header().IsNameless(i) && table.Cell(one, i) != table.Cell(other, i)) return false;
  }
  return true;
}

}  // namespace

TextTable::TextTable(std::string path, Header header, NumberReader numbers)
    : path_(std::move(path)), header_(std::move(header)), numbers_(std::move(numbers)) {}

absl::StatusOr<TextTable> TextTable::Read(const std::string& path, const ReadOptions& options) {
  MILSERVE_RETURN_IF_ERROR(RefuseForeignFormat(path));
  std::vector<std::string> keys = OutcomeNames(options);
  keys.insert(keys.end(), kIdNames.begin(), kIdNames.end());
  keys.insert(keys.end(), {options.bag_column, "patient_id"});
  MILSERVE_ASSIGN_OR_RETURN(DelimitedFile file, DelimitedFile::Open(path, keys, options.header));
  TextTable table(path, file.header(), NumberReader(options.decimal_mark, file.usual_mark()));
  MILSERVE_RETURN_IF_ERROR(file.ForEachRow([&](Cells cells, size_t line) {
    table.AddRow(cells, line);
    return table.starts_.size() > kMaxLabelCells
               ? Invalid("it has more than the limit of ", kMaxLabelCells, " cells")
               : absl::OkStatus();
  }));
  return table;
}

void TextTable::StackSplitLists() {
  std::vector<std::pair<size_t, size_t>> lists;
  for (size_t i = 0; i < header_.names.size(); ++i) {
    if (!SplitPartOf(header_.names[i])) continue;
    const Column label = header_.FindByName("", header_.names[i] + "_label").value_or(Column());
    if (!label) return;
    lists.emplace_back(i, *label);
  }
  if (lists.size() < 2) return;
  TextTable stacked(path_, Header{std::vector<std::string>{"slide_id", "label"}}, numbers_);
  for (const auto& [id, label] : lists) {
    for (size_t row = 0; row < rows(); ++row) {
      if (Cell(row, id).empty() && Cell(row, label).empty()) continue;
      stacked.AddRow(std::array{Cell(row, id), Cell(row, label)}, line(row));
    }
  }
  *this = std::move(stacked);
}

void TextTable::AddRow(std::span<const absl::string_view> cells, size_t line) {
  lines_.push_back(line);
  for (const absl::string_view cell : cells) {
    absl::StrAppend(&text_, Trim(cell));
    starts_.push_back(text_.size());
  }
}

absl::string_view TextTable::Cell(size_t row, size_t column) const {
  const size_t at = row * header_.names.size() + column;
  return absl::string_view(text_).substr(starts_[at], starts_[at + 1] - starts_[at]);
}

JoinedTable::JoinedTable(TextTable first) : header_(first.header()) {
  for (size_t i = 0; i < header_.names.size(); ++i) sources_.push_back({0, i});
  Part& part = parts_.emplace_back(Part{std::move(first), {}});
  for (size_t row = 0; row < part.table.rows(); ++row) part.rows.emplace_back(row);
}

absl::Status JoinedTable::Join(TextTable other) {
  MILSERVE_ASSIGN_OR_RETURN(const JoinKeys keys, FindJoinKeys(header_, other.header()));
  const auto id_of = [&](size_t row) { return std::string(other.Cell(row, keys.right.front())); };
  std::map<std::vector<std::string>, size_t> rows_by_key;
  for (size_t row = 0; row < other.rows(); ++row) {
    std::vector<std::string> key = KeyOfRow(other, row, keys.right);
    if (key.empty()) {
      return Invalid("line ", other.line(row), ": the id is blank; fill it in, or remove the line");
    }
    const size_t earlier = rows_by_key.emplace(std::move(key), row).first->second;
    if (SameRows(other, earlier, row)) continue;
    return Invalid("lines ", other.line(earlier), " and ", other.line(row), " say different ",
                   "things of ", Quote(id_of(row)), "; keep one of them");
  }
  std::vector<std::optional<size_t>> rows(first().rows());
  std::vector<bool> used(other.rows());
  for (size_t row = 0; row < rows.size(); ++row) {
    const auto found = rows_by_key.find(KeyOfRow(*this, row, keys.left));
    if (found == rows_by_key.end()) continue;
    rows[row] = found->second;
    used[found->second] = true;
  }
  if (std::ranges::count(used, true) == 0) {
    return Invalid(
        "no value of its column ", Quote(other.header().Name(keys.right.front())),
        " is in the column ", Quote(header_.Name(keys.left.front())),
        " of the other label table; spell the ids alike. Label tables are joined side by ",
        "side, so save those of different bags as one");
  }
  for (const auto& [key, row] : rows_by_key) {
    if (!used[row]) unmatched_.push_back(id_of(row));
  }
  for (size_t i = 0; i < other.header().names.size(); ++i) {
    if (std::ranges::count(keys.right, i) > 0) continue;
    header_.names.push_back(other.header().names[i]);
    sources_.push_back({parts_.size(), i});
  }
  keys_.insert(keys.left.begin(), keys.left.end());
  parts_.push_back({std::move(other), std::move(rows)});
  return absl::OkStatus();
}

absl::string_view JoinedTable::Cell(size_t row, size_t column) const {
  const Part& part = parts_[sources_[column].part];
  const std::optional<size_t> own_row = part.rows[row];
  return own_row ? part.table.Cell(*own_row, sources_[column].column) : "";
}

absl::StatusOr<std::string> JoinedTable::Plain(size_t row, size_t column) {
  Part& part = parts_[sources_[column].part];
  const std::optional<size_t> own_row = part.rows[row];
  if (!own_row) return "";
  return part.table.numbers().Plain(Cell(row, column), part.table.line(*own_row));
}

absl::Status JoinedTable::CheckNumbers() {
  for (Part& part : parts_) {
    MILSERVE_RETURN_IF_ERROR(Within(part.table.numbers().Finish(), Printable(part.table.path())));
  }
  return absl::OkStatus();
}

}  // namespace milserve::client
