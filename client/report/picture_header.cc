#include "client/report/picture_header.h"

#include "absl/strings/match.h"

namespace milserve::client {
namespace {

// 0 past the end of the file.
size_t BigEndian(absl::string_view file, size_t at, size_t bytes) {
  if (at + bytes > file.size()) return 0;
  size_t number = 0;
  for (const char byte : file.substr(at, bytes)) {
    number = number << 8 | static_cast<unsigned char>(byte);
  }
  return number;
}

PictureHeader HeaderOfJpeg(absl::string_view file) {
  // A segment is 0xFF, its kind and its length. The size is in the first that starts a frame.
  for (size_t at = 2; BigEndian(file, at, 1) == 0xFF;) {
    const size_t kind = BigEndian(file, at + 1, 1);
    if (kind >= 0xC0 && kind <= 0xC2) {
      return {"image/jpeg", BigEndian(file, at + 7, 2), BigEndian(file, at + 5, 2)};
    }
    at += kind == 0xFF ? 1 : 2 + BigEndian(file, at + 2, 2);
  }
  return {};
}

}  // namespace

std::optional<PictureHeader> ReadPictureHeader(absl::string_view file) {
  PictureHeader header = {};
  if (absl::StartsWith(file, "\x89PNG\r\n\x1A\n")) {
    header = {"image/png", BigEndian(file, 16, 4), BigEndian(file, 20, 4)};
  } else if (absl::StartsWith(file, "\xFF\xD8")) {
    header = HeaderOfJpeg(file);
  }
  if (header.width == 0 || header.height == 0) return std::nullopt;
  return header;
}

}  // namespace milserve::client
