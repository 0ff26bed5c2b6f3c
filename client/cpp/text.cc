#include "client/cpp/text.h"

#include <algorithm>
#include <locale>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace milserve::client {

bool IsUtf8(absl::string_view text) {
  using Utf8 = std::codecvt<char32_t, char8_t, std::mbstate_t>;
  static const Utf8& utf8 = std::use_facet<Utf8>(std::locale::classic());
  const auto* first = reinterpret_cast<const char8_t*>(text.data());
  std::mbstate_t state{};
  return static_cast<size_t>(utf8.length(state, first, first + text.size(), text.size())) ==
         text.size();
}

std::string Printable(absl::string_view text) {
  if (!IsUtf8(text)) return absl::CHexEscape(text);
  std::string printable;
  while (!text.empty()) {
    // U+0080 to U+009F are control characters too.
    const bool c1 = absl::StartsWith(text, "\xC2") && static_cast<unsigned char>(text[1]) < 0xA0;
    const absl::string_view next = text.substr(0, c1 ? 2 : 1);
    if (c1 || absl::ascii_iscntrl(next[0])) {
      printable += absl::CHexEscape(next);
    } else {
      printable += next[0];
    }
    text.remove_prefix(next.size());
  }
  return printable;
}

std::string Quote(absl::string_view text) {
  size_t length = std::min<size_t>(text.size(), 100);
  while (length > 0 && length < text.size() && (text[length] & 0xC0) == 0x80) --length;
  return absl::StrCat("\"", Printable(text.substr(0, length)), length < text.size() ? "..." : "",
                      "\"");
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

std::string Count(size_t count, absl::string_view noun) {
  return absl::StrCat(count, " ", noun, count == 1 ? "" : "s");
}

std::string NameKey(absl::string_view name) {
  std::string key;
  for (const char c : name) {
    if (c != '_' && !absl::ascii_isspace(c)) key += absl::ascii_tolower(c);
  }
  return key;
}

}  // namespace milserve::client
