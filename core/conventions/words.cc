#include "core/conventions/words.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "core/base/spelling.h"

namespace milserve {
namespace {

template <typename Test>
bool AnyWord(WordList list, Test test) {
  const auto words = absl::StrSplit(list, ' ');
  return std::any_of(words.begin(), words.end(), test);
}

}  // namespace

bool Holds(WordList list, absl::string_view word) {
  return absl::StrContains(list, word) &&
         AnyWord(list, [&](absl::string_view one) { return one == word; });
}

bool HasPartIn(WordList list, absl::string_view text) {
  return AnyWord(list, [&](absl::string_view one) { return absl::StrContains(text, one); });
}

bool HasEndingIn(WordList list, absl::string_view text) {
  return AnyWord(list, [&](absl::string_view one) { return absl::EndsWith(text, one); });
}

std::string LettersOf(absl::string_view text) {
  std::string key =
      std::ranges::all_of(text, absl::ascii_isascii) ? absl::AsciiStrToLower(text) : TextKey(text);
  std::erase_if(key, [](char c) { return absl::ascii_ispunct(c) || absl::ascii_isspace(c); });
  return key;
}

}  // namespace milserve
