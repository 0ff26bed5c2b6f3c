#include "client/readers/split_parts.h"

#include <algorithm>
#include <initializer_list>
#include <string>

#include "absl/strings/strip.h"
#include "client/cpp/text.h"

namespace milserve::client {

std::optional<SplitPart> SplitPartOf(absl::string_view word) {
  std::string key = NameKey(word);
  std::erase(key, '-');
  absl::string_view stem = absl::StripPrefix(key, "is");
  for (const char* ending : {"set", "split", "ids", "id"}) absl::ConsumeSuffix(&stem, ending);
  const auto among = [&](std::initializer_list<absl::string_view> words) {
    return std::ranges::count(words, stem) > 0;
  };
  if (among({"train", "training", "trn", "tr", "trainval"})) return SplitPart::kTrain;
  if (among({"val", "valid", "validation", "validate", "dev", "tune", "tuning"})) {
    return SplitPart::kValidation;
  }
  if (among({"test", "testing", "tst", "te", "holdout", "heldout"})) return SplitPart::kTest;
  return std::nullopt;
}

}  // namespace milserve::client
