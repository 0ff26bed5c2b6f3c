#include "core/conventions/polarity.h"

#include <algorithm>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/base/spelling.h"
#include "core/conventions/words.h"

namespace milserve {
namespace {

using NameWords = std::vector<std::string>;

// A sign at the end is a word, and so is the non of "nonresponder".
NameWords SplitClassName(absl::string_view key) {
  const bool plus = absl::ConsumeSuffix(&key, "+") || absl::ConsumeSuffix(&key, "+ve");
  const bool minus = !plus && (absl::ConsumeSuffix(&key, "-") || absl::ConsumeSuffix(&key, "-ve"));
  NameWords words;
  for (absl::string_view word :
       absl::StrSplit(key, absl::ByAnyChar(" _-./:()"), absl::SkipEmpty())) {
    if (word != "none" && absl::ConsumePrefix(&word, "non")) words.emplace_back("non");
    if (!word.empty()) words.emplace_back(word);
  }
  if (plus || minus) words.emplace_back(plus ? "positive" : "negative");
  // In "cohort 1", the number only counts.
  if (words.size() > 1) std::erase_if(words, [](const auto& word) { return !!NumberOf(word); });
  return words;
}

bool IsNegation(const std::string& word) { return Holds(kNegations, word); }

// 1 if all that the words say is positive, -1 if all is negative, else 0.
int Polarity(NameWords words) {
  const bool negated = std::erase_if(words, IsNegation) > 0;
  std::erase_if(words, [](const std::string& word) { return Holds(kNeutralWords, word); });
  if (words.empty()) return negated ? -1 : 0;
  const auto all_in = [&](WordList list) {
    return std::ranges::all_of(words, [&](const std::string& word) { return Holds(list, word); });
  };
  return (all_in(kPositiveWords) - all_in(kNegativeWords)) * (negated ? -1 : 1);
}

NameWords WordsBeyond(NameWords words, const NameWords& others) {
  std::erase_if(words, [&](const auto& word) { return std::ranges::count(others, word) > 0; });
  return words;
}

}  // namespace

std::optional<size_t> UsualPositive(const std::string& first, const std::string& second) {
  const std::string keys[] = {ValueKey(first), ValueKey(second)};
  if (NumberOf(keys[0]) && NumberOf(keys[1])) return NumberOf(keys[1]) > NumberOf(keys[0]);
  for (const size_t i : {0, 1}) {
    if (Holds(kLetterPairs, keys[i] + "/" + keys[1 - i])) return i;
  }
  const NameWords one = SplitClassName(keys[0]);
  const NameWords other = SplitClassName(keys[1]);
  if (Polarity(one) != Polarity(other)) return Polarity(other) > Polarity(one);
  // Names that differ only in two opposites, as "high grade" and "low grade" do.
  const int own = Polarity(WordsBeyond(one, other));
  if (own * Polarity(WordsBeyond(other, one)) < 0) return own < 0;
  return std::nullopt;
}

size_t LastClass(const std::string& first, const std::string& second) {
  const std::string keys[] = {TextKey(first), TextKey(second)};
  for (const size_t i : {0, 1}) {
    NameWords words = SplitClassName(keys[1 - i]);
    if (std::erase_if(words, IsNegation) > 0 && words == SplitClassName(keys[i])) return i;
  }
  return keys[0] <= keys[1];
}

}  // namespace milserve
