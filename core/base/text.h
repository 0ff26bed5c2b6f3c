// Users' text in messages and comparisons.
#ifndef MILSERVE_CORE_BASE_TEXT_H_
#define MILSERVE_CORE_BASE_TEXT_H_

#include <cstddef>
#include <span>
#include <string>

#include "absl/strings/string_view.h"

namespace milserve {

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

// Printable, and quoted if a shell would not take it for one plain word.
std::string ShellWord(absl::string_view text);

// "1 bag", "2 bags".
std::string Count(size_t count, absl::string_view noun);

// Equal for names that differ only in letter case, the form of a letter, spaces and underscores.
std::string NameKey(absl::string_view name);

}  // namespace milserve

#endif  // MILSERVE_CORE_BASE_TEXT_H_
