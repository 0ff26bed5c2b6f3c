// Users' text in messages and comparisons.
#ifndef MILSERVE_CLIENT_CPP_TEXT_H_
#define MILSERVE_CLIENT_CPP_TEXT_H_

#include <cstddef>
#include <span>
#include <string>

#include "absl/strings/string_view.h"

namespace milserve::client {

bool IsUtf8(absl::string_view text);

// The columns of a terminal that printable text fills.
size_t DisplayWidth(absl::string_view text);

// Escapes what a terminal would obey, and text that is not UTF-8.
std::string Printable(absl::string_view text);

// Printable, in double quotes, and cut short if long.
std::string Quote(absl::string_view text);

// "a, b, c and 4 more".
std::string List(std::span<const std::string> items, size_t most = 20);
std::string QuotedList(std::span<const std::string> items, size_t most = 20);

// "1 bag", "2 bags".
std::string Count(size_t count, absl::string_view noun);

// Equal for names that differ only in letter case, spaces and underscores.
std::string NameKey(absl::string_view name);

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_CPP_TEXT_H_
