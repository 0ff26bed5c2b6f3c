#include "core/base/text.h"

#include <utf8proc.h>

#include <algorithm>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "core/base/spelling.h"

namespace milserve {
namespace {

// Gives `visit` each character and its bytes. Returns the length of the part that is UTF-8.
template <typename Visit>
size_t ForEachCharacter(absl::string_view text, Visit visit) {
  size_t done = 0;
  while (done < text.size()) {
    utf8proc_int32_t character = 0;
    const utf8proc_ssize_t bytes =
        utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()) + done,
                         text.size() - done, &character);
    if (bytes < 0) break;
    visit(character, text.substr(done, bytes));
    done += bytes;
  }
  return done;
}

size_t Utf8Length(absl::string_view text) {
  return ForEachCharacter(text, [](utf8proc_int32_t, absl::string_view) {});
}

}  // namespace

bool IsUtf8(absl::string_view text) { return Utf8Length(text) == text.size(); }

size_t DisplayWidth(absl::string_view text) {
  size_t width = 0;
  ForEachCharacter(text, [&](utf8proc_int32_t character, absl::string_view) {
    width += utf8proc_charwidth(character);
  });
  return width;
}

std::string Printable(absl::string_view text) {
  std::string printable;
  const size_t length =
      ForEachCharacter(text, [&](utf8proc_int32_t character, absl::string_view bytes) {
        if (utf8proc_category(character) == UTF8PROC_CATEGORY_CC) {
          printable += absl::CHexEscape(bytes);
        } else {
          absl::StrAppend(&printable, bytes);
        }
      });
  return length == text.size() ? printable : absl::CHexEscape(text);
}

std::string Quote(absl::string_view text) {
  constexpr size_t kMostBytes = 100;
  absl::string_view shown = text.substr(0, kMostBytes);
  if (IsUtf8(text)) shown = shown.substr(0, Utf8Length(shown));
  return absl::StrCat("\"", Printable(shown), shown.size() < text.size() ? "..." : "", "\"");
}

std::string List(std::span<const std::string> items, size_t most) {
  if (items.size() <= most) return absl::StrJoin(items.begin(), items.end(), ", ");
  return absl::StrCat(List(items.first(most), most), " and ", items.size() - most, " more");
}

std::string QuotedList(std::span<const std::string> items, size_t most) {
  std::vector<std::string> quoted(items.size());
  for (size_t i = 0; i < std::min(most, items.size()); ++i) quoted[i] = Quote(items[i]);
  return List(quoted, most);
}

std::string ShellWord(absl::string_view text) {
  const bool plain = std::ranges::all_of(
      text, [](char c) { return absl::ascii_isalnum(c) || absl::StrContains("_-+.,:=/@%", c); });
  if (plain && !text.empty()) return std::string(text);
  return absl::StrCat("'", absl::StrReplaceAll(Printable(text), {{"'", R"('\'')"}}), "'");
}

std::string Count(size_t count, absl::string_view noun) {
  return absl::StrCat(count, " ", noun, count == 1 ? "" : "s");
}

std::string NameKey(absl::string_view name) {
  std::string key;
  const bool ascii = std::ranges::all_of(name, absl::ascii_isascii);
  for (const char c : ascii ? std::string(name) : TextKey(name)) {
    if (c != '_' && !absl::ascii_isspace(c)) key += absl::ascii_tolower(c);
  }
  return key;
}

}  // namespace milserve
