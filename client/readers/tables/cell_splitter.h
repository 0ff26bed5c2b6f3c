#ifndef MILSERVE_CLIENT_READERS_TABLES_CELL_SPLITTER_H_
#define MILSERVE_CLIENT_READERS_TABLES_CELL_SPLITTER_H_

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace milserve::client {

// The cells of one row, untrimmed. They last until the next row is read.
using Cells = std::span<const absl::string_view>;

// Cuts lines into cells as RFC 4180 says. Stops soon after kMaxColumns cells.
class CellSplitter {
 public:
  explicit CellSplitter(char separator) : separator_(separator) {}

  // Starts a row. False if `line` ends inside quotes; pass the next to Continue.
  bool Start(absl::string_view line);
  bool Continue(absl::string_view line);

  // They may view the last line.
  std::vector<absl::string_view>& cells() { return cells_; }
  char separator() const { return separator_; }

 private:
  void SplitPlain(absl::string_view line);
  bool SplitQuoted(absl::string_view line, bool inside_quotes);

  char separator_;
  std::vector<absl::string_view> cells_;
  // For a row with quotes: its cells without them, and where each ends.
  std::string text_;
  std::vector<size_t> ends_;
};

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_READERS_TABLES_CELL_SPLITTER_H_
