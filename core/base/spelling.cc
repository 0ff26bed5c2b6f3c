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

bool MeansMissing(absl::string_view text) {
  static constexpr const char* kWords[] = {"",     "na",   "n/a",     "n.a.",    "#n/a",
                                           "#na",  "<na>", "nan",     "?",       "-nan",
                                           "null", ".",    "missing", "#value!", "[not available]"};
  return IsOneOf(TextKey(text), kWords);
}

bool NamesASubject(absl::string_view column) {
  static constexpr const char* kSubjects[] = {"patient", "case",   "subject", "participant",
                                              "donor",   "person", "animal",  "individual"};
  static constexpr const char* kShortForms[] = {"pat", "pt", "subj", "mouse"};
  static constexpr const char* kSuffixes[] = {
      "identifier", "barcode", "number", "code", "name", "uid", "num", "ids", "id", "no", "nr"};
  static constexpr const char* kWhole[] = {"pid", "mrn", "usubjid", "bcrpatientbarcode"};
  std::string key = TextKey(column);
  std::erase_if(key, [](char c) { return absl::ascii_ispunct(c) || c == ' '; });
  if (IsOneOf(key, kSubjects) || IsOneOf(key, kWhole)) return true;
  return std::ranges::any_of(kSuffixes, [&](const char* suffix) {
    absl::string_view stem = key;
    return (absl::ConsumeSuffix(&stem, suffix) || absl::ConsumePrefix(&stem, suffix)) &&
           (IsOneOf(stem, kSubjects) || IsOneOf(stem, kShortForms));
  });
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
