#include "client/readers/tables/delimited.h"

#include <algorithm>
#include <set>
#include <vector>

#include "client/readers/io/bag_folder.h"
#include "client/readers/io/numbers.h"
#include "client/readers/io/zip_archive.h"
#include "client/readers/limits.h"
#include "client/readers/tables/workbook.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace milserve::client {
namespace {

constexpr size_t kAheadLines = 100;
constexpr size_t kAheadBytes = size_t{8} << 20;
// Ends the search for a closing quote soon after a stray one.
constexpr size_t kMaxLinesInCell = 1'000;

bool IsBlank(absl::string_view cell) { return Trim(cell).empty(); }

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
  if (ExtensionOf(path) != ".zip") return LineReader::Open(path);
  MILSERVE_ASSIGN_OR_RETURN(std::string text, ZippedText(path));
  return LineReader(std::move(text));
}

}  // namespace

absl::StatusOr<DelimitedFile> DelimitedFile::Open(const std::string& path,
                                                  std::span<const std::string> key_columns,
                                                  std::optional<bool> has_header,
                                                  std::optional<char> decimal_mark) {
  std::set<std::string> keys;
  for (const std::string& name : key_columns) {
    if (has_header != false && !name.empty() && !ParseDouble(name)) keys.insert(NameKey(name));
  }
  const auto start = [&](LineReader lines) -> absl::StatusOr<DelimitedFile> {
    DelimitedFile file(std::move(lines));
    MILSERVE_RETURN_IF_ERROR(file.ReadAhead());
    MILSERVE_ASSIGN_OR_RETURN(file.layout_,
                              FindLayout(file.ahead_, keys, key_columns.empty(), decimal_mark));
    MILSERVE_RETURN_IF_ERROR(file.TakeHeader(has_header));
    return file;
  };
  if (ExtensionOf(path) != ".xlsx" && ExtensionOf(path) != ".xlsm") {
    MILSERVE_ASSIGN_OR_RETURN(LineReader lines, OpenTableLines(path));
    return start(std::move(lines));
  }
  MILSERVE_ASSIGN_OR_RETURN(std::vector<Sheet> sheets, ReadSheets(path));
  if (sheets.size() <= 1) return start(LineReader(sheets.empty() ? "" : std::move(sheets[0].text)));
  std::vector<DelimitedFile> tables;
  std::vector<std::string> names;
  names.reserve(sheets.size());
  for (Sheet& sheet : sheets) {
    names.push_back(sheet.name);
    absl::StatusOr<DelimitedFile> table = start(LineReader(std::move(sheet.text)));
    if (table.ok()) tables.push_back(*std::move(table));
  }
  if (const std::optional<size_t> chosen = FindTheTable(tables)) return std::move(tables[*chosen]);
  return Invalid("which sheet is the table? The workbook has ", QuotedList(names),
                 "; hide the others, or save that one as \"CSV UTF-8\"");
}

std::optional<size_t> DelimitedFile::FindTheTable(std::span<const DelimitedFile> sheets) {
  const bool any_key = std::ranges::any_of(sheets, [](auto& one) { return one.layout_.has_key; });
  std::optional<size_t> chosen;
  for (size_t i = 0; i < sheets.size(); ++i) {
    const auto is_explained = [&](const DelimitedFile& other) {
      return &other != &sheets[i] && sheets[i].ListsColumnsOf(other.header_);
    };
    if (sheets[i].layout_.has_key != any_key || std::ranges::any_of(sheets, is_explained)) continue;
    if (chosen) return std::nullopt;
    chosen = i;
  }
  return chosen;
}

bool DelimitedFile::ListsColumnsOf(const Header& other) const {
  std::set<std::string> listed = {NameKey(header_.names.front())};
  CellSplitter splitter(separator());
  for (const std::string& line : ahead_) {
    if (splitter.Start(line)) listed.insert(NameKey(splitter.cells().front()));
  }
  listed.erase("");
  return std::ranges::count_if(other.names,
                               [&](auto& name) { return listed.contains(NameKey(name)); }) > 1;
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

absl::Status DelimitedFile::TakeHeader(std::optional<bool> has_header) {
  splitter_ = CellSplitter(layout_.separator);
  SkipLines(layout_.first_line);
  if (!has_header && !layout_.named) {
    return Invalid("line ", lines_taken_ + 1, " mixes text and numbers, so it could be a ",
                   "header or a row with a bad value; add --header yes or --header no");
  }
  header_.named = has_header ? *has_header : *layout_.named;
  if (header_.named) {
    MILSERVE_RETURN_IF_ERROR(NextRow().status());
  } else {
    if (layout_.first_line > 0) last_title_line_ = lines_taken_;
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
  if (!header_.named) return absl::OkStatus();
  for (size_t i = 0; i < cells.size(); ++i) header_.names[i] = std::string(HeaderName(cells[i], i));
  const std::multiset<std::string> names(header_.names.begin(), header_.names.end());
  for (size_t i = 0; i < std::min(layout_.prefixes.size(), cells.size()); ++i) {
    std::string& name = header_.names[i];
    if (names.count(name) > 1) name = absl::StrCat(layout_.prefixes[i], "_", name);
  }
  if (layout_.row_names) header_.names.emplace(header_.names.begin());
  SkipLines(std::min(layout_.more_header_lines, ahead_.size()));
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
