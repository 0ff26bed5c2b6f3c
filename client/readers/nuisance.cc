#include "client/readers/nuisance.h"

#include <algorithm>
#include <set>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "client/cpp/text.h"
#include "core/base/status.h"

namespace milserve::client {
namespace {

// In lower case: seqBatch_ID gives seq, batch and id.
std::vector<std::string> WordsOfName(const std::string& name) {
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

// The last word decides, so that cluster_size is a measurement.
bool NamesANuisance(const std::string& name) {
  std::vector<std::string> words = WordsOfName(name);
  const auto among = [](absl::string_view word, std::initializer_list<absl::string_view> all) {
    return std::ranges::count(all, word) > 0;
  };
  if (words.size() > 1 &&
      among(words.back(), {"id", "no", "nr", "num", "number", "code", "idx", "index", "label"})) {
    words.pop_back();
  }
  if (words.empty()) return false;
  const absl::string_view last = absl::StripSuffix(words.back(), "id");
  return among(words.front(), {"leiden", "louvain"}) ||
         among(last, {"batch", "site", "cluster", "clusters", "plate", "scanner", "hospital",
                      "institution", "cohort"}) ||
         (words.size() == 1 && among(last, {"center", "centre", "run", "lane"}));
}

}  // namespace

absl::Status RefuseNuisanceFeatures(const BagCollection& data, std::span<const std::string> keep) {
  std::set<size_t> kept;
  for (const std::string& column : keep) {
    if (const auto feature = data.FindFeature(column); feature.ok()) kept.insert(*feature);
  }
  std::vector<std::string> names;
  for (size_t i = 0; i < data.feature_names.size(); ++i) {
    if (!kept.contains(i) && NamesANuisance(data.feature_names[i])) {
      names.push_back(data.feature_names[i]);
    }
  }
  if (names.empty()) return absl::OkStatus();
  const std::string list = Printable(absl::StrJoin(names, ","));
  return Invalid("a batch, site or cluster is no measurement, and a model that learns from one ",
                 "can look good for the wrong reason. Leave out ", QuotedList(names),
                 " with --ignore ", list, ", or add --keep ", list, " if it is a real feature");
}

}  // namespace milserve::client
