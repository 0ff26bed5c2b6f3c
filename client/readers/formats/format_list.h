// The formats, by the endings of their files' names.
#ifndef MILSERVE_CLIENT_READERS_FORMATS_FORMAT_LIST_H_
#define MILSERVE_CLIENT_READERS_FORMATS_FORMAT_LIST_H_

#include <array>
#include <filesystem>
#include <string>

#include "absl/status/statusor.h"
#include "client/readers/formats/formats.h"

namespace milserve::client {

// Has one of `open`, `read` and `refusal`.
struct Format {
  const char* name;
  std::array<absl::string_view, 3> extensions;
  // For a file that is one bag's array.
  absl::StatusOr<BagFile> (*open)(const std::string& path, const ReadOptions&) = nullptr;
  // For a file of many bags.
  absl::StatusOr<Draft> (*read)(const std::string& path, const ReadOptions&) = nullptr;
  // For a format that is not read: the way round.
  const char* refusal = nullptr;
  // Whether it is read through gzip too.
  bool is_text = false;
};

// Delimited text, unless the extension is another format's.
const Format& FormatOf(const std::filesystem::path& path);

inline bool IsBagFile(const std::filesystem::path& path) { return FormatOf(path).open != nullptr; }

// Where only a table will do: an error with a way round, if the extension shows that it is none.
absl::Status RefuseForeignFormat(const std::filesystem::path& path);

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_READERS_FORMATS_FORMAT_LIST_H_
