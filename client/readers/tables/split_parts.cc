#include "client/readers/tables/split_parts.h"

#include <algorithm>
#include <initializer_list>
#include <string>

#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "core/base/spelling.h"

namespace milserve::client {

std::optional<SplitPart> SplitPartOf(absl::string_view word) {
  std::vector<std::string> words = WordsOf(word);
  std::erase_if(words, [](const std::string& one) {
    return one == "in" || one == "cohort" || one == "data" || one == "dataset";
  });
  const std::string key = absl::StrJoin(words, "");
  absl::string_view stem = absl::StripPrefix(key, "is");
  for (const char* ending : {"set", "split", "ids", "id"}) absl::ConsumeSuffix(&stem, ending);
  const auto among = [&](std::initializer_list<absl::string_view> all) {
    return std::ranges::count(all, stem) > 0;
  };
  if (among({"train", "training", "trn", "tr", "trainval"})) return SplitPart::kTrain;
  if (among({"val", "valid", "validation", "validate", "dev", "tune", "tuning"})) {
    return SplitPart::kValidation;
  }
  if (among({"test", "testing", "tst", "te", "holdout", "heldout"})) return SplitPart::kTest;
  return std::nullopt;
}

bool HintsAtASplit(absl::string_view text) {
  return std::ranges::any_of(WordsOf(text), [](const std::string& word) {
    return word.starts_with("train") || word == "external" || word == "discovery" ||
           word == "development";
  });
}

}  // namespace milserve::client
