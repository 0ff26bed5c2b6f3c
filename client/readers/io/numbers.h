// The text of one cell, and the number in it.
#ifndef MILSERVE_CLIENT_READERS_IO_NUMBERS_H_
#define MILSERVE_CLIENT_READERS_IO_NUMBERS_H_

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace milserve::client {

// Without the spaces, no-break ones too, at either end.
absl::string_view Trim(absl::string_view cell);

// The whole of `text` as a number.
std::optional<double> ParseDouble(absl::string_view text, char decimal_mark = '.');

// The shortest text that gives `value` back; whole numbers have no point or exponent.
std::string NumberText(double value);

// Reads the numbers of one file, which must all use the same decimal mark.
class NumberReader {
 public:
  // Without a `stated` mark, 1,234 and 1.234 are taken for decimals only if another number
  // shows the mark, or it is the `usual` one for this kind of file.
  NumberReader(std::optional<char> stated, char usual);

  // Reads cells[columns[i]] into row[i]. Appends to `faults` each i that has no usable number.
  absl::Status ReadRow(std::span<const absl::string_view> cells, std::span<const size_t> columns,
                       size_t line, double* row, std::vector<size_t>& faults);

  // For a cell that may be text: the same, but a number has a decimal point and an ASCII sign.
  absl::StatusOr<std::string> Plain(absl::string_view cell, size_t line);

  // An error if the file never showed which mark it uses.
  absl::Status Finish() const;

 private:
  absl::Status NoteMark(absl::string_view cell, char mark, size_t line);

  char usual_;
  char mark_;
  // Whether `mark_` is certainly not a thousands separator.
  bool certain_;
  // Where `mark_` came from; empty while no cell had one.
  std::string evidence_;
};

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_READERS_IO_NUMBERS_H_
