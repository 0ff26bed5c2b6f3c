#include "client/readers/tables/delimited.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "client/cpp/text.h"
#include "client/readers/io/bag_folder.h"
#include "client/readers/io/numbers.h"
#include "client/readers/io/zip_archive.h"
#include "client/readers/limits.h"
#include "client/readers/tables/workbook.h"
#include "core/base/spelling.h"
#include "core/base/status.h"

namespace milserve::client {
namespace {

// A comma may be a decimal mark, so it comes last.
constexpr std::array kSeparators = {'\t', ';', ','};
constexpr size_t kAheadLines = 100;
constexpr size_t kAheadBytes = size_t{8} << 20;
// Ends the search for a closing quote soon after a stray one.
constexpr size_t kMaxLinesInCell = 1'000;

bool IsBlank(absl::string_view cell) { return Trim(cell).empty(); }

size_t CountFilled(Cells cells) { return cells.size() - std::ranges::count_if(cells, IsBlank); }

bool IsNumber(absl::string_view cell) {
  return ParseDouble(Trim(cell)) || ParseDouble(Trim(cell), ',');
}

// numpy.savetxt writes "# " before the header.
absl::string_view ColumnName(Cells cells, size_t column) {
  return Trim(column == 0 ? absl::StripPrefix(cells[0], "# ") : cells[column]);
}

// pandas numbers unnamed columns from 0.
bool EndsInColumnNumbers(Cells cells) {
  size_t last = 0;
  if (!absl::SimpleAtoi(cells.back(), &last) || last < 3 || last >= cells.size()) return false;
  for (size_t i = 0; i <= last; ++i) {
    if (Trim(cells[cells.size() - 1 - last + i]) != absl::StrCat(i)) return false;
  }
  return true;
}

// A header has no numbers. Among numbers, text above a number may be either a name or a bad
// value, and gives no answer.
std::optional<bool> LooksLikeHeader(Cells first, Cells second) {
  if (std::ranges::none_of(first, IsNumber) || EndsInColumnNumbers(first)) return true;
  for (size_t i = 0; i < std::min(first.size(), second.size()); ++i) {
    if (!IsNumber(first[i]) && !MeansMissing(Trim(first[i])) && IsNumber(second[i])) {
      return std::nullopt;
    }
  }
  return false;
}

// A title fills few of the table's `width` columns. So does a row with many missing values, but
// that has a number among them, and must not be passed over.
bool CouldBeTitle(Cells cells, size_t width) {
  const size_t filled = CountFilled(cells);
  return filled <= 1 ||
         (filled <= width / 2 && (cells.size() != width || std::ranges::none_of(cells, IsNumber)));
}

struct Shape {
  size_t width = 1;
  size_t lines = 0;
};

// The number of cells, above one, that most lines have.
Shape CommonShape(const std::deque<std::string>& lines, char separator) {
  CellSplitter splitter(separator);
  std::map<size_t, size_t> widths;
  for (const std::string& line : lines) {
    if (splitter.Start(line) && CountFilled(splitter.cells()) > 1)
      ++widths[splitter.cells().size()];
  }
  Shape common;
  for (const auto& [width, count] : widths) {
    if (count >= common.lines) common = {width, count};
  }
  return common;
}

absl::StatusOr<std::string> ZippedText(const std::string& path) {
  MILSERVE_ASSIGN_OR_RETURN(const ZipArchive archive, ZipArchive::Open(path));
  const std::vector<std::string> names = archive.Names();
  if (names.size() != 1 || !(IsTableFile(names[0]) || ExtensionOf(names[0]) == ".txt" ||
                             ExtensionOf(names[0]).empty())) {
    return Invalid("a zip archive must hold one table of text, but this has ",
                   Count(names.size(), "file"), names.empty() ? "" : ": ", QuotedList(names, 5),
                   "; unzip it");
  }
  return archive.ReadEntry(names.front(), kMaxUnpackedBytes);
}

absl::StatusOr<LineReader> OpenTableLines(const std::string& path) {
  const std::string extension = ExtensionOf(path);
  const bool is_workbook = extension == ".xlsx" || extension == ".xlsm";
  if (!is_workbook && extension != ".zip") return LineReader::Open(path);
  MILSERVE_ASSIGN_OR_RETURN(std::string text, is_workbook ? WorkbookText(path) : ZippedText(path));
  return LineReader(std::move(text));
}

}  // namespace

absl::StatusOr<DelimitedFile> DelimitedFile::Open(const std::string& path,
                                                  std::span<const std::string> key_columns,
                                                  std::optional<bool> has_header) {
  MILSERVE_ASSIGN_OR_RETURN(LineReader lines, OpenTableLines(path));
  DelimitedFile file(std::move(lines));
  MILSERVE_RETURN_IF_ERROR(file.ReadAhead());
  const bool named = has_header.value_or(true) && file.FindNamedHeader(key_columns);
  if (!named) {
    const std::optional<bool> looks_named = file.FindFirstFullLine();
    if (file.ahead_.empty()) {
      return Invalid(
          "it is not a table: no line has cells separated by commas, semicolons or tabs");
    }
    if (!has_header && !looks_named) {
      return Invalid("line ", file.lines_taken_ + 1, " mixes text and numbers, so it could be a ",
                     "header or a row with a bad value; add --header yes or --header no");
    }
    file.header_.named = has_header ? *has_header : *looks_named;
  }
  MILSERVE_RETURN_IF_ERROR(file.TakeHeader());
  return file;
}

absl::Status DelimitedFile::ReadAhead() {
  size_t bytes = 0;
  absl::string_view line;
  while (ahead_.size() < kAheadLines && bytes < kAheadBytes && lines_.Next(line)) {
    if (ahead_.empty() && IsBlank(line)) {
      ++lines_taken_;
      continue;
    }
    ahead_.emplace_back(line);
    bytes += line.size();
  }
  MILSERVE_RETURN_IF_ERROR(lines_.status());
  return ahead_.empty() ? Invalid("the file is empty") : absl::OkStatus();
}

bool DelimitedFile::FindNamedHeader(std::span<const std::string> key_columns) {
  std::set<std::string> keys;
  for (const std::string& name : key_columns) {
    if (!name.empty() && !IsNumber(name)) keys.insert(NameKey(name));
  }
  // cBioPortal describes the columns in several rows that start with #, some with the same names.
  size_t remarks = 0;
  while (remarks < ahead_.size() && ahead_[remarks].starts_with('#')) ++remarks;
  if (remarks > 1 && remarks < ahead_.size() && TakeAsHeader(remarks, keys)) return true;
  for (size_t line = 0; line < ahead_.size(); ++line) {
    if (TakeAsHeader(line, keys)) return true;
  }
  return false;
}

// If the line names one of `keys`, skips all before it.
bool DelimitedFile::TakeAsHeader(size_t line, const std::set<std::string>& keys) {
  for (const char separator : kSeparators) {
    CellSplitter splitter(separator);
    // A name may hold a line break.
    bool whole = splitter.Start(ahead_[line]);
    for (size_t next = line + 1; !whole && next < ahead_.size(); ++next) {
      whole = splitter.Continue(ahead_[next]);
    }
    const Cells cells = splitter.cells();
    for (size_t i = 0; i < cells.size(); ++i) {
      if (!keys.contains(NameKey(ColumnName(cells, i))) || CountFilled(cells) < 2) continue;
      splitter_ = CellSplitter(separator);
      SkipLines(line);
      return true;
    }
  }
  return false;
}

// Returns whether that line looks like a header. Leaves no line ahead if there is none.
std::optional<bool> DelimitedFile::FindFirstFullLine() {
  Shape shape;
  for (const char separator : kSeparators) {
    const Shape tried = CommonShape(ahead_, separator);
    if (tried.lines <= shape.lines + shape.lines / 2) continue;
    shape = tried;
    splitter_ = CellSplitter(separator);
  }
  std::vector<size_t> full;
  for (size_t line = 0; line < ahead_.size() && full.size() < 2; ++line) {
    if (splitter_.Start(ahead_[line]) && !CouldBeTitle(splitter_.cells(), shape.width)) {
      full.push_back(line);
    }
  }
  if (full.empty()) {
    ahead_.clear();
    return false;
  }
  CellSplitter second(separator());
  second.Start(ahead_[full.back()]);
  splitter_.Start(ahead_[full.front()]);
  const std::optional<bool> is_header = LooksLikeHeader(splitter_.cells(), second.cells());
  SkipLines(full.front());
  if (full.front() > 0) last_title_line_ = lines_taken_;
  return is_header;
}

absl::Status DelimitedFile::TakeHeader() {
  if (header_.named) {
    last_title_line_ = 0;
    MILSERVE_RETURN_IF_ERROR(NextRow().status());
  } else {
    splitter_.Start(ahead_.front());
  }
  Cells cells = splitter_.cells();
  if (cells.size() > kMaxColumns) {
    return Invalid("it has more than the limit of ", kMaxColumns, " columns");
  }
  if (!header_.named && cells.size() > 2 && IsBlank(cells.back())) {
    cells = cells.first(cells.size() - 1);
  }
  header_.names.resize(cells.size());
  for (size_t i = 0; header_.named && i < cells.size(); ++i) {
    header_.names[i] = std::string(ColumnName(cells, i));
  }
  return absl::OkStatus();
}

Cells DelimitedFile::FirstRow() {
  splitter_.Start(ahead_.front());
  return Cells(splitter_.cells()).first(header_.names.size());
}

void DelimitedFile::SkipLines(size_t count) {
  ahead_.erase(ahead_.begin(), ahead_.begin() + static_cast<std::ptrdiff_t>(count));
  lines_taken_ += count;
}

bool DelimitedFile::NextLine(absl::string_view& line) {
  if (ahead_.empty()) {
    ++lines_taken_;
    return lines_.Next(line);
  }
  taken_ = std::move(ahead_.front());
  SkipLines(1);
  line = taken_;
  return true;
}

absl::StatusOr<bool> DelimitedFile::NextRow() {
  absl::string_view line;
  if (!NextLine(line)) {
    MILSERVE_RETURN_IF_ERROR(lines_.status());
    return false;
  }
  row_line_ = lines_taken_;
  size_t bytes = 0;
  for (bool whole = splitter_.Start(line); !whole; whole = splitter_.Continue(line)) {
    bytes += line.size();
    if (lines_taken_ - row_line_ > kMaxLinesInCell || bytes > kMaxLineBytes || !NextLine(line)) {
      MILSERVE_RETURN_IF_ERROR(lines_.status());
      return Invalid("line ", row_line_, ": a quote opens here and never closes");
    }
  }
  return true;
}

// Separators may be left off, or added, after the last column that counts.
absl::Status DelimitedFile::FitToHeader() {
  std::vector<absl::string_view>& cells = splitter_.cells();
  const size_t width = header_.names.size();
  bool fits = cells.size() <= kMaxColumns;
  for (size_t i = width; i < cells.size(); ++i) fits = fits && IsBlank(cells[i]);
  for (size_t i = cells.size(); i < width; ++i) fits = fits && header_.IsNameless(i);
  if (!fits) {
    return Invalid("it has ", Count(cells.size(), "cell"), ", but the ",
                   header_.named ? "header" : "first row", " has ", width,
                   cells.size() > width ? "; put quotes around a cell that holds the separator"
                                        : "; complete the line or remove it");
  }
  cells.resize(width);
  return absl::OkStatus();
}

absl::Status DelimitedFile::ForEachRow(absl::FunctionRef<absl::Status(Cells, size_t)> visit) {
  while (true) {
    MILSERVE_ASSIGN_OR_RETURN(const bool more, NextRow());
    if (!more) return absl::OkStatus();
    if (std::ranges::all_of(splitter_.cells(), IsBlank)) continue;
    absl::Status status = FitToHeader();
    if (status.ok()) status = visit(splitter_.cells(), row_line_);
    MILSERVE_RETURN_IF_ERROR(Within(status, "line ", row_line_));
  }
}

}  // namespace milserve::client
