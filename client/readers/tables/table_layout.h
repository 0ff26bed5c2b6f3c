// What the first lines of a table show of how it is laid out.
#ifndef MILSERVE_CLIENT_READERS_TABLES_TABLE_LAYOUT_H_
#define MILSERVE_CLIENT_READERS_TABLES_TABLE_LAYOUT_H_

#include <cstddef>
#include <deque>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace milserve::client {

struct TableLayout {
  char separator = ',';
  // The first line, from 0, and how many after it are more of the header and hold no data.
  size_t first_line = 0;
  size_t more_header_lines = 0;
  // Whether the first line names the columns; absent if it could be either.
  std::optional<bool> named = true;
  // Whether it names a key column.
  bool has_key = false;
  // Each row begins with a name for which the header has no cell, as R's write.table writes it.
  bool row_names = false;
  // Empty, or for each column the word above its name, as CellProfiler writes its objects.
  std::vector<std::string> prefixes = {};
};

// The header is the first line that names one of `keys`, which are NameKeys, or else the first full
// line. `lines` is not empty.
absl::StatusOr<TableLayout> FindLayout(const std::deque<std::string>& lines,
                                       const std::set<std::string>& keys, bool may_be_one_column,
                                       std::optional<char> decimal_mark);

// numpy.savetxt writes "# " before the header.
absl::string_view HeaderName(absl::string_view cell, size_t column);

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_READERS_TABLES_TABLE_LAYOUT_H_
