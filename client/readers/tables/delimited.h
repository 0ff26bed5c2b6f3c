#ifndef MILSERVE_CLIENT_READERS_TABLES_DELIMITED_H_
#define MILSERVE_CLIENT_READERS_TABLES_DELIMITED_H_

#include <cstddef>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "client/readers/io/line_reader.h"
#include "client/readers/tables/cell_splitter.h"
#include "client/readers/tables/columns.h"
#include "client/readers/tables/table_layout.h"

namespace milserve::client {

// A file of comma-, semicolon- or tab-separated cells, as spreadsheets save them. It may be
// zipped, or a workbook.
class DelimitedFile {
 public:
  // Finds the separator and the header: the first line that names one of `key_columns`,
  // or else the first full line, if it looks like one or `has_header` says so. Only without
  // `key_columns` may it have a single column.
  static absl::StatusOr<DelimitedFile> Open(const std::string& path,
                                            std::span<const std::string> key_columns,
                                            std::optional<bool> has_header,
                                            std::optional<char> decimal_mark = {});

  const Header& header() const { return header_; }
  char separator() const { return splitter_.separator(); }
  // The decimal mark that goes with the separator.
  char usual_mark() const { return separator() == ';' ? ',' : '.'; }
  // The last line of a title above a table without a header, or 0.
  size_t last_title_line() const { return last_title_line_; }

  // Of a table without a header, before any row is visited.
  Cells FirstRow();

  // Visits each row that is not blank, with as many cells as the header has. Puts the
  // line before the message of an error.
  absl::Status ForEachRow(absl::FunctionRef<absl::Status(Cells, size_t line)> visit);

 private:
  explicit DelimitedFile(LineReader lines) : lines_(std::move(lines)) {}

  absl::Status ReadAhead();
  absl::Status TakeHeader(std::optional<bool> has_header);

  // The one sheet that names a key column, or else the one that is a table at all. A sheet that
  // explains another's columns is neither.
  static std::optional<size_t> FindTheTable(std::span<const DelimitedFile> sheets);
  bool ListsColumnsOf(const Header& other) const;

  void SkipLines(size_t count);
  bool NextLine(absl::string_view& line);
  // Fills the splitter's cells and sets `row_line_`; false at the end.
  absl::StatusOr<bool> NextRow();
  absl::Status FitToHeader();

  LineReader lines_;
  // The first lines, read to find the layout and not yet taken.
  std::deque<std::string> ahead_;
  std::string taken_;
  size_t lines_taken_ = 0;

  TableLayout layout_;
  CellSplitter splitter_{','};
  size_t row_line_ = 0;
  Header header_;
  size_t last_title_line_ = 0;
};

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_READERS_TABLES_DELIMITED_H_
