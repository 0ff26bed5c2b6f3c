#include "core/outcome/polarity.h"

#include <algorithm>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/base/spelling.h"

namespace milserve {
namespace {

constexpr absl::string_view kPositiveWords =
    "1 true yes positive pos present tumour tumor tumours tumors tumoral tumoural cancer cancerous "
    "carcinoma malignant malignancy neoplasm neoplastic metastasis metastases metastatic lesion "
    "lesional case cases patient patients disease diseased sick ill unhealthy abnormal anomaly "
    "anomalous pathological affected infected mutant mutated mutation mut altered amplified "
    "active toxic mutagenic binder responder response relapse relapsed recurrence recurrent "
    "progression event dead deceased died death high msi defect defective faulty signal "
    "foreground target detected";
constexpr absl::string_view kNegativeWords =
    "0 false negative neg absent none normal normals healthy health benign control controls ctrl "
    "ctl hc free clean wt wild wildtype unaffected uninfected unmutated unaltered inactive decoy "
    "alive living censored low mss background other others rest sham undetected";
constexpr absl::string_view kNegations = "no non not without";
// Letters say something only as a pair. The positive one stands first.
constexpr absl::string_view kLetterPairs = "y/n t/f t/n p/n +/-";

bool Holds(absl::string_view words, absl::string_view word) {
  const std::vector<absl::string_view> all = absl::StrSplit(words, ' ');
  return std::ranges::count(all, word) > 0;
}

// 1 for a name that sounds positive, -1 for one that sounds negative, else 0.
int Polarity(const std::string& key) {
  if (absl::EndsWith(key, "+") || absl::EndsWith(key, "+ve")) return 1;
  if (absl::EndsWith(key, "-") || absl::EndsWith(key, "-ve")) return -1;
  const std::vector<absl::string_view> words =
      absl::StrSplit(key, absl::ByAnyChar(" _-./:()"), absl::SkipEmpty());
  bool negated = false;
  bool negative = false;
  bool positive = false;
  for (absl::string_view word : words) {
    // In "cohort 1", the number only counts.
    if (words.size() > 1 && NumberOf(word)) continue;
    negated |= Holds(kNegations, word) || (word != "none" && absl::ConsumePrefix(&word, "non"));
    negative |= Holds(kNegativeWords, word);
    positive |= Holds(kPositiveWords, word);
  }
  if (negated) return negative ? 1 : -1;
  return negative ? -1 : positive;
}

}  // namespace

std::optional<size_t> UsualPositive(const std::string& first, const std::string& second) {
  const std::string keys[] = {ValueKey(first), ValueKey(second)};
  if (NumberOf(keys[0]) && NumberOf(keys[1])) return NumberOf(keys[1]) > NumberOf(keys[0]);
  for (const size_t i : {0, 1}) {
    if (Holds(kLetterPairs, keys[i] + "/" + keys[1 - i])) return i;
  }
  if (Polarity(keys[0]) == Polarity(keys[1])) return std::nullopt;
  return Polarity(keys[1]) > Polarity(keys[0]);
}

}  // namespace milserve
