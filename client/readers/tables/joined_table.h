#ifndef MILSERVE_CLIENT_READERS_TABLES_JOINED_TABLE_H_
#define MILSERVE_CLIENT_READERS_TABLES_JOINED_TABLE_H_

#include <cstddef>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/readers/io/numbers.h"
#include "client/readers/read_options.h"
#include "client/readers/tables/columns.h"

namespace milserve::client {

// A label table in memory.
class TextTable {
 public:
  static absl::StatusOr<TextTable> Read(const std::string& path, const ReadOptions& options);

  // Turns TransMIL's lists under train, train_label, test, test_label... into the columns slide_id
  // and label. Leaves any other table as it is.
  void StackSplitLists();

  const std::string& path() const { return path_; }
  const Header& header() const { return header_; }
  size_t rows() const { return lines_.size(); }
  size_t line(size_t row) const { return lines_[row]; }
  // Without spaces around it.
  absl::string_view Cell(size_t row, size_t column) const;
  NumberReader& numbers() { return numbers_; }

 private:
  TextTable(std::string path, Header header, NumberReader numbers);
  void AddRow(std::span<const absl::string_view> cells, size_t line);

  std::string path_;
  Header header_;
  NumberReader numbers_;
  std::vector<size_t> lines_;
  // All cells, and where each begins.
  std::string text_;
  std::vector<size_t> starts_ = {0};
};

// The rows of one table, each continued by the row of every other table that is about the same
// slide or patient. The first table's columns keep their positions.
class JoinedTable {
 public:
  explicit JoinedTable(TextTable first);

  // Joins on the ids that both sides have, or else their only shared column, or else the one
  // column of each that names a subject. `other` may have only one row for each.
  absl::Status Join(TextTable other);

  const Header& header() const { return header_; }
  const TextTable& first() const { return parts_.front().table; }
  // Whether another table was joined on this column.
  bool IsKey(size_t column) const { return keys_.contains(column); }
  // Blank where the column's table has no row.
  absl::string_view Cell(size_t row, size_t column) const;
  // The cell as NumberReader::Plain gives it.
  absl::StatusOr<std::string> Plain(size_t row, size_t column);
  // As NumberReader::Finish, for each table.
  absl::Status CheckNumbers();
  // The ids in later tables that no row of the first has.
  const std::vector<std::string>& unmatched() const { return unmatched_; }

 private:
  struct Part {
    TextTable table;
    // Its row for each row of the first table.
    std::vector<std::optional<size_t>> rows;
  };
  struct Source {
    size_t part;
    size_t column;
  };

  std::vector<Part> parts_;
  Header header_;
  // One for each column of `header_`.
  std::vector<Source> sources_;
  std::set<size_t> keys_;
  std::vector<std::string> unmatched_;
};

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_READERS_TABLES_JOINED_TABLE_H_
