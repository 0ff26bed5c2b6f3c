#include "client/cpp/files.h"

#include <array>
#include <cerrno>
#include <fstream>

#include "core/base/status.h"
#include "core/base/text.h"

namespace milserve::client {

absl::StatusOr<std::string> ReadFile(const std::string& path, size_t max_bytes) {
  std::ifstream file(path, std::ios::binary);
  std::string bytes;
  // In pieces, since a pipe has no size.
  for (std::array<char, 65'536> piece; file && bytes.size() <= max_bytes;) {
    file.read(piece.data(), piece.size());
    bytes.append(piece.data(), file.gcount());
  }
  if (bytes.size() > max_bytes) {
    return Invalid(Printable(path), ": it is past the limit of ", max_bytes, " bytes");
  }
  if (!file.eof()) return absl::ErrnoToStatus(errno, "cannot read " + Printable(path));
  return bytes;
}

}  // namespace milserve::client
