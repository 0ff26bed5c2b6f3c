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

bool NamesASubject(absl::string_view column) {
  static constexpr const char* kSubjects[] = {"patient", "case",      "subject", "participant",
                                              "donor",   "person",    "animal",  "individual",
                                              "mouse",   "patienten", "subj",    "pat"};
  // These make an id of a subject wherever the two stand in a name, as in anon_patient_id_x.
  static constexpr const char* kIds[] = {"id",         "ids",     "uid",       "uuid",
                                         "identifier", "barcode", "pseudonym", "submitter"};
  // These could also count something, as in h_bond_donor_number.
  static constexpr const char* kNumbers[] = {"number", "num",  "nbr", "no",  "nr",
                                             "code",   "name", "key", "idx", "index"};
  static constexpr const char* kWhole[] = {
      "pid",      "mrn",      "usubjid",     "patients",         "subjects",
      "patientx", "patienty", "submitterid", "casessubmitterid", "bcrpatientbarcode"};
  std::string key = TextKey(column);
  std::erase_if(key, [](char c) { return absl::ascii_ispunct(c) || c == ' '; });
  const auto is_subject_with = [](absl::string_view name, const auto& affixes) {
    return std::ranges::any_of(affixes, [&](const char* affix) {
      absl::string_view stem = name;
      return (absl::ConsumeSuffix(&stem, affix) || absl::ConsumePrefix(&stem, affix)) &&
             (IsOneOf(stem, kSubjects) || stem == "pt");
    });
  };
  if (IsOneOf(key, kSubjects) || IsOneOf(key, kWhole) || is_subject_with(key, kIds) ||
      is_subject_with(key, kNumbers)) {
    return true;
  }
  const std::vector<std::string> words = WordsOf(column);
  for (size_t i = 0; i < words.size(); ++i) {
    const bool id_follows = i + 1 < words.size() && IsOneOf(words[i + 1], kIds);
    if ((id_follows && IsOneOf(words[i], kSubjects)) || is_subject_with(words[i], kIds))
      return true;
  }
  return false;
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
