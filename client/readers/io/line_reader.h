#ifndef MILSERVE_CLIENT_READERS_IO_LINE_READER_H_
#define MILSERVE_CLIENT_READERS_IO_LINE_READER_H_

#include <cstddef>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

struct gzFile_s;  // NOLINT(readability-identifier-naming): zlib names it.

namespace milserve::client {

inline constexpr char kParquetRefusal[] =
    "Parquet is not read here; load it with pandas.read_parquet, and pass it to the Python package "
    "or save it with to_csv(index=False)";

// The lines of a text file, gzipped or not, without their LF, CRLF or CR.
class LineReader {
 public:
  static absl::StatusOr<LineReader> Open(const std::string& path);
  explicit LineReader(std::string text);

  // False at the end or after an error. `line` lasts until the next call.
  bool Next(absl::string_view& line);

  // Of the last line, from 1.
  size_t number() const { return number_; }
  // Why Next stopped, unless at the end.
  const absl::Status& status() const { return status_; }

 private:
  explicit LineReader(gzFile_s* file);
  void Refill();

  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  // The text from `start_` to `end_` is unread, and a NUL follows it.
  std::string buffer_;
  size_t start_ = 0;
  size_t end_ = 0;
  bool exhausted_ = false;
  size_t number_ = 0;
  absl::Status status_;
};

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_READERS_IO_LINE_READER_H_
