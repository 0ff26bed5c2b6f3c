#ifndef MILSERVE_CLIENT_READERS_IO_FILE_VERSION_H_
#define MILSERVE_CLIENT_READERS_IO_FILE_VERSION_H_

#include <array>
#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "client/cpp/row_source.h"

namespace milserve::client {

// Remembers a file as it is now, to notice if it is rewritten, replaced or removed.
class FileVersion {
 public:
  explicit FileVersion(std::string path);

  // DataLoss, naming the file, if it has changed. A pipe or a folder never has.
  absl::Status Check() const;

  // `rows`, which are read from the file, with each block checked before it is passed on.
  Rows Guard(Rows rows) const;

 private:
  // Inode, size and time of the last write.
  using Stamp = std::array<int64_t, 4>;

  Stamp CurrentStamp() const;

  std::string path_;
  Stamp stamp_;
};

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_READERS_IO_FILE_VERSION_H_
