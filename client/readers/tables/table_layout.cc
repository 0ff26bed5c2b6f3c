#include "client/readers/tables/table_layout.h"

#include <algorithm>
#include <array>
#include <map>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "client/readers/io/numbers.h"
#include "client/readers/tables/cell_splitter.h"
#include "core/base/spelling.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace milserve::client {
namespace {

using Lines = std::deque<std::string>;
// Trimmed.
using LineCells = std::vector<std::string>;

// Empty past the last line. A cell may hold a line break.
LineCells CellsOfLine(const Lines& lines, size_t line, char separator) {
  if (line >= lines.size()) return {};
  CellSplitter splitter(separator);
  bool whole = splitter.Start(lines[line]);
  while (!whole && ++line < lines.size()) whole = splitter.Continue(lines[line]);
  LineCells cells;
  cells.reserve(splitter.cells().size());
  for (const absl::string_view cell : splitter.cells())
    cells.emplace_back(HeaderName(cell, cells.size()));
  return cells;
}

size_t CountFilled(const LineCells& cells) { return cells.size() - std::ranges::count(cells, ""); }

bool IsNumber(const std::string& cell) { return ParseDouble(cell) || ParseDouble(cell, ','); }

bool HasNumber(const LineCells& cells) { return std::ranges::any_of(cells, IsNumber); }

bool HasRepeats(const LineCells& cells) {
  std::set<std::string> seen;
  return std::ranges::any_of(cells,
                             [&](auto& one) { return !one.empty() && !seen.insert(one).second; });
}

// A comma may be a decimal mark, so it comes last. R's write.table puts spaces between quoted
// names.
std::vector<char> ListSeparators(const Lines& lines) {
  const absl::string_view first = Trim(lines.front());
  const size_t closing = std::min(first.find('"', 1), first.size());
  if (absl::StartsWith(first, "\"") && absl::StartsWith(first.substr(closing), "\" \""))
    return {' '};
  return {'\t', ';', ','};
}

// pandas numbers unnamed columns from 0.
bool EndsInColumnNumbers(const LineCells& cells) {
  size_t last = 0;
  if (!absl::SimpleAtoi(cells.back(), &last) || last < 3 || last >= cells.size()) return false;
  for (size_t i = 0; i <= last; ++i) {
    if (cells[cells.size() - 1 - last + i] != absl::StrCat(i)) return false;
  }
  return true;
}

// A header has no numbers. Among numbers, text above a number may be either a name or a bad
// value, and gives no answer.
std::optional<bool> LooksLikeHeader(const LineCells& first, const LineCells& second) {
  if (!HasNumber(first) || EndsInColumnNumbers(first)) return true;
  for (size_t i = 0; i < std::min(first.size(), second.size()); ++i) {
    if (!IsNumber(first[i]) && !MeansMissing(first[i]) && IsNumber(second[i])) return std::nullopt;
  }
  return false;
}

// A title fills few of the table's `width` columns. So does a row with many missing values, but
// that has a number among them, and must not be passed over.
bool CouldBeTitle(const LineCells& cells, size_t width) {
  const size_t filled = CountFilled(cells);
  return filled <= 1 || (filled <= width / 2 && (cells.size() != width || !HasNumber(cells)));
}

struct LineShape {
  size_t width = 1;
  size_t lines = 0;
};

// The number of cells, above one, that most lines have.
LineShape CommonShape(const Lines& lines, char separator) {
  CellSplitter splitter(separator);
  const auto is_filled = [](absl::string_view cell) { return !Trim(cell).empty(); };
  std::map<size_t, size_t> widths;
  for (const std::string& line : lines) {
    if (splitter.Start(line) && std::ranges::count_if(splitter.cells(), is_filled) > 1)
      ++widths[splitter.cells().size()];
  }
  LineShape common;
  for (const auto& [width, count] : widths) {
    if (count >= common.lines) common = {width, count};
  }
  return common;
}

// TCGA's clinical tables give each column a second name, and then the id of its definition.
size_t CountDefinitionLines(const Lines& lines, size_t header, char separator) {
  for (const size_t below : {1, 2}) {
    const LineCells cells = CellsOfLine(lines, header + below, separator);
    const auto defines = [](const std::string& cell) { return cell.starts_with("CDE_ID:"); };
    if (2 * std::ranges::count_if(cells, defines) > std::ssize(cells)) return below;
  }
  return 0;
}

std::optional<TableLayout> TryKeyLine(const Lines& lines, size_t line,
                                      const std::set<std::string>& keys,
                                      const std::vector<char>& separators) {
  const auto is_key = [&](const std::string& cell) { return keys.contains(NameKey(cell)); };
  for (const char separator : separators) {
    const LineCells cells = CellsOfLine(lines, line, separator);
    const size_t key = std::ranges::find_if(cells, is_key) - cells.begin();
    if (key == cells.size() || CountFilled(cells) < 2) continue;
    // Of a header in two rows, a workbook's merged cell gives both the key's name.
    const LineCells next = CellsOfLine(lines, line + 1, separator);
    const bool goes_on = key < next.size() && next[key] == cells[key] && next != cells &&
                         CountFilled(next) >= CountFilled(cells) && !HasNumber(next) &&
                         CountDefinitionLines(lines, line, separator) == 0;
    return TableLayout{.separator = separator, .first_line = line + goes_on, .has_key = true};
  }
  return std::nullopt;
}

std::optional<TableLayout> FindKeyLine(const Lines& lines, const std::set<std::string>& keys,
                                       const std::vector<char>& separators) {
  if (keys.empty()) return std::nullopt;
  // cBioPortal describes the columns in several rows that start with #, some with the same names.
  size_t remarks = 0;
  while (remarks < lines.size() && lines[remarks].starts_with('#')) ++remarks;
  std::optional<TableLayout> found;
  if (remarks > 1) found = TryKeyLine(lines, remarks, keys, separators);
  for (size_t line = 0; line < lines.size() && !found; ++line)
    found = TryKeyLine(lines, line, keys, separators);
  return found;
}

std::optional<TableLayout> FindFullLine(const Lines& lines, const std::vector<char>& separators) {
  TableLayout layout;
  LineShape shape;
  for (const char separator : separators) {
    const LineShape tried = CommonShape(lines, separator);
    if (tried.lines <= shape.lines + shape.lines / 2) continue;
    shape = tried;
    layout.separator = separator;
  }
  std::vector<std::pair<size_t, LineCells>> full;
  for (size_t line = 0; line < lines.size() && full.size() < 3; ++line) {
    LineCells cells = CellsOfLine(lines, line, layout.separator);
    if (!CouldBeTitle(cells, shape.width)) full.emplace_back(line, std::move(cells));
  }
  if (full.empty()) return std::nullopt;
  // A row of a few repeated words may stand above the names.
  if (full.size() == 3 && HasRepeats(full[0].second) && !HasNumber(full[0].second) &&
      !HasNumber(full[1].second) && HasNumber(full[2].second) &&
      std::ranges::none_of(full[1].second, MeansMissing)) {
    full.erase(full.begin());
  }
  layout.first_line = full[0].first;
  layout.named = LooksLikeHeader(full[0].second, full[full.size() > 1 ? 1 : 0].second);
  return layout;
}

// From the first number on, no line has a second cell, and most are numbers.
std::optional<TableLayout> TryOneColumn(const Lines& lines, char separator) {
  std::optional<size_t> name;
  std::optional<size_t> first_value;
  size_t numbers = 0;
  size_t others = 0;
  for (size_t line = 0; line < lines.size(); ++line) {
    const LineCells cells = CellsOfLine(lines, line, separator);
    if (CountFilled(cells) == 0) continue;
    const bool alone = CountFilled(cells) == 1 && !cells[0].empty();
    const bool is_value = alone && (IsNumber(cells[0]) || MeansMissing(cells[0]));
    if (is_value && !first_value) first_value = line;
    if (first_value && !alone) return std::nullopt;
    if (first_value) ++(is_value ? numbers : others);
    if (!first_value) name = line;
  }
  if (numbers <= others || (name && CountFilled(CellsOfLine(lines, *name, separator)) > 1))
    return std::nullopt;
  return TableLayout{
      .separator = separator, .first_line = name.value_or(*first_value), .named = name.has_value()};
}

absl::StatusOr<std::optional<TableLayout>> FindOneColumn(const Lines& lines,
                                                         std::optional<char> decimal_mark) {
  std::optional<TableLayout> layout = TryOneColumn(lines, ',');
  if (layout) return layout;
  layout = TryOneColumn(lines, ';');
  if (!layout) layout = TryOneColumn(lines, '\t');
  if (!layout || decimal_mark == ',') return layout;
  // Each line may also be two whole numbers.
  const auto is_pair = [](const std::string& line) {
    return Trim(line).empty() ||
           (absl::StrContains(line, ',') && line.find_first_of(";\t") == std::string::npos);
  };
  const size_t first = layout->first_line + *layout->named;
  if (!std::all_of(lines.begin() + static_cast<ptrdiff_t>(first), lines.end(), is_pair))
    return layout;
  if (decimal_mark || !*layout->named || absl::StrContains(lines[layout->first_line], ','))
    return std::nullopt;
  return Invalid("is ", Quote(lines[first]), " one number, or two below a title? Add --decimal ",
                 "comma for the first, or --decimal point for the second");
}

// Every row has one cell more than the header, and begins with a name of its own. Between commas
// that could also be a decimal comma, unless the names are quoted or the numbers have points.
bool HasRowNames(const Lines& lines, const TableLayout& layout, size_t width) {
  std::set<std::string> names;
  bool fills_last = false;
  bool no_decimal_comma = layout.separator != ',';
  for (size_t line = layout.first_line + 1; line < lines.size(); ++line) {
    const LineCells cells = CellsOfLine(lines, line, layout.separator);
    if (CountFilled(cells) == 0) continue;
    if (cells.size() != width + 1 || cells[0].empty() || !names.insert(cells[0]).second)
      return false;
    fills_last |= !cells.back().empty();
    no_decimal_comma |= lines[line].starts_with('"') && lines[layout.first_line].starts_with('"');
    no_decimal_comma |= IsNumber(cells.back()) && absl::StrContains(cells.back(), '.');
  }
  return fills_last && no_decimal_comma;
}

void ReadAroundHeader(const Lines& lines, TableLayout& layout) {
  const LineCells names = CellsOfLine(lines, layout.first_line, layout.separator);
  layout.more_header_lines = CountDefinitionLines(lines, layout.first_line, layout.separator);
  layout.row_names = HasRowNames(lines, layout, names.size());
  if (layout.first_line == 0 || !HasRepeats(names)) return;
  LineCells above = CellsOfLine(lines, layout.first_line - 1, layout.separator);
  if (above.size() == names.size() && CountFilled(above) == above.size() && !HasNumber(above))
    layout.prefixes = std::move(above);
}

}  // namespace

absl::string_view HeaderName(absl::string_view cell, size_t column) {
  return Trim(column == 0 ? absl::StripPrefix(cell, "# ") : cell);
}

absl::StatusOr<TableLayout> FindLayout(const Lines& lines, const std::set<std::string>& keys,
                                       bool may_be_one_column, std::optional<char> decimal_mark) {
  const std::vector<char> separators = ListSeparators(lines);
  std::optional<TableLayout> layout = FindKeyLine(lines, keys, separators);
  constexpr size_t kLongestNumber = 100;
  if (!layout && may_be_one_column && lines.back().size() < kLongestNumber) {
    MILSERVE_ASSIGN_OR_RETURN(layout, FindOneColumn(lines, decimal_mark));
  }
  if (!layout) layout = FindFullLine(lines, separators);
  if (!layout && TryOneColumn(lines, ','))
    return Invalid("it has one column, so nothing names its bags. If each file is one bag, ",
                   "give their folder");
  if (!layout)
    return Invalid("it is not a table: no line has cells separated by commas, semicolons or tabs");
  if (layout->named == true) ReadAroundHeader(lines, *layout);
  return *std::move(layout);
}

}  // namespace milserve::client
