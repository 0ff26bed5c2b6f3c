#include "core/base/spelling.h"

#include <utf8proc.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <map>
#include <memory>
#include <tuple>
#include <unordered_map>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"

namespace milserve {
namespace {

template <size_t Size>
bool IsOneOf(absl::string_view text, const char* const (&words)[Size]) {
  return std::ranges::find(words, text) != std::end(words);
}

}  // namespace

std::string TextKey(absl::string_view text) {
  std::string key(text);
  const std::unique_ptr<uint8_t, void (*)(void*)> folded(
      utf8proc_NFKC_Casefold(reinterpret_cast<const uint8_t*>(key.c_str())), std::free);
  if (folded != nullptr) key = reinterpret_cast<const char*>(folded.get());
  absl::RemoveExtraAsciiWhitespace(&key);
  return key;
}

std::optional<double> NumberOf(absl::string_view text) {
  double number = 0;
  if (!absl::SimpleAtod(text, &number) || !std::isfinite(number)) return std::nullopt;
  return number;
}

std::string ValueKey(absl::string_view text) {
  // Longer whole numbers, such as record numbers, would share one double.
  constexpr double kLargestExact = 0x1p53;
  std::string key = TextKey(text);
  const std::optional<double> number = NumberOf(key);
  if (!number || std::abs(*number) >= kLargestExact) return key;
  return absl::StrFormat("%.17g", *number + 0.0);
}

std::vector<std::string> WordsOf(absl::string_view name) {
  std::vector<std::string> words;
  char last = ' ';
  for (const char c : name) {
    if (absl::ascii_isalnum(c)) {
      if (!absl::ascii_isalnum(last) || (absl::ascii_islower(last) && absl::ascii_isupper(c))) {
        words.emplace_back();
      }
      words.back() += absl::ascii_tolower(c);
    }
    last = c;
  }
  return words;
}

bool MeansMissing(absl::string_view text) {
  static constexpr const char* kOfPrograms[] = {"",    "na", "n/a",  "n.a.", "#na", "<na>",
                                                "nan", "?",  "-nan", "null", ".",   "missing"};
  static constexpr const char* kOfSpreadsheets[] = {"#n/a",   "#value!", "#div/0!", "#ref!",
                                                    "#name?", "#num!",   "#null!"};
  // TCGA's tables put these in brackets.
  static constexpr const char* kOfRegistries[] = {
      "'--",           "--",           "unknown",    "not available", "not applicable",
      "not evaluated", "not reported", "discrepancy"};
  const std::string key = TextKey(text);
  return IsOneOf(key, kOfPrograms) || IsOneOf(key, kOfSpreadsheets) ||
         IsOneOf(absl::StripSuffix(absl::StripPrefix(key, "["), "]"), kOfRegistries);
}

std::optional<bool> ParseFlag(absl::string_view text) {
  const std::optional<double> number = NumberOf(text);
  if (number == 0.0 || number == 1.0) return number == 1.0;
  bool flag = false;
  return absl::SimpleAtob(text, &flag) ? std::optional(flag) : std::nullopt;
}

std::vector<std::string> UnifySpellings(std::span<const std::string> texts) {
  std::map<std::string, size_t> counts;
  for (const std::string& text : texts) ++counts[text];
  const auto rank = [&](const std::string& text) {
    return std::tuple(NumberOf(text) ? -static_cast<double>(text.size()) : 0, counts[text], text);
  };
  std::unordered_map<std::string, std::string> best;
  std::unordered_map<std::string, const std::string*> chosen;
  for (const auto& [text, count] : counts) {
    std::string& spelling = best.try_emplace(ValueKey(text), text).first->second;
    if (rank(text) > rank(spelling)) spelling = text;
    chosen[text] = &spelling;
  }
  std::vector<std::string> unified;
  unified.reserve(texts.size());
  for (const std::string& text : texts)
    unified.emplace_back(absl::StripAsciiWhitespace(*chosen[text]));
  return unified;
}

}  // namespace milserve
