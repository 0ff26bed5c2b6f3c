#include "client/readers/study/nuisance.h"

#include <algorithm>
#include <set>
#include <vector>

#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "client/cpp/text.h"
#include "core/base/spelling.h"
#include "core/base/status.h"

namespace milserve::client {
namespace {

bool IsAmong(absl::string_view word, std::initializer_list<absl::string_view> all) {
  return std::ranges::count(all, word) > 0;
}

// The last word decides, so that cluster_size is a measurement.
bool EndsInANuisance(std::span<const std::string> words) {
  if (words.size() > 1 && IsAmong(words.back(), {"id", "no", "nr", "num", "number", "code", "idx",
                                                 "index", "label", "name", "model"})) {
    words = words.first(words.size() - 1);
  }
  if (words.empty()) return false;
  const absl::string_view last = absl::StripSuffix(words.back(), "id");
  const bool is_plain =
      words.size() == 1 || IsAmong(words.front(), {"medical", "study", "seq", "sequencing", "cv"});
  return IsAmong(words.front(), {"leiden", "louvain"}) ||
         (last == "res" && std::ranges::count(words, "snn") > 0) ||
         IsAmong(last, {"batch", "site", "cluster", "clusters", "plate", "scanner", "hospital",
                        "institution", "cohort"}) ||
         (is_plain && IsAmong(last, {"center", "centre", "run", "lane", "fold", "split"}));
}

// As in batch2, site_A, batch.x and cluster_k10. Beside center, a letter is an axis.
bool NamesANumberedNuisance(const std::string& name) {
  std::vector<std::string> words = WordsOf(name);
  for (std::string& word : words) word.erase(word.find_last_not_of("0123456789") + 1);
  while (!words.empty() && words.back().size() < 2) words.pop_back();
  return EndsInANuisance(words) && !IsAmong(words.back(), {"center", "centre"});
}

// As in tile_id, and the index that pandas adds.
bool NamesARowNumber(const std::string& name) {
  const std::vector<std::string> words = WordsOf(name);
  return name == "index" || name == "id" ||
         (words.size() > 1 && IsAmong(words.back(), {"id", "idx"}));
}

}  // namespace

bool NamesANuisance(const std::string& name) { return EndsInANuisance(WordsOf(name)); }

absl::Status RefuseNuisanceFeatures(const BagCollection& data, std::span<const std::string> keep) {
  std::set<size_t> kept;
  for (const std::string& column : keep) {
    if (const auto feature = data.FindFeature(column); feature.ok()) kept.insert(*feature);
  }
  // Where most features are numbered sites or clusters, those are what was measured.
  std::vector<bool> numbered(data.feature_names.size());
  for (size_t i = 0; i < numbered.size(); ++i)
    numbered[i] = NamesANumberedNuisance(data.feature_names[i]);
  const bool mostly_numbered = 2 * std::ranges::count(numbered, true) > std::ssize(numbered);
  std::vector<std::string> names;
  for (size_t i = 0; i < data.feature_names.size(); ++i) {
    const std::string& name = data.feature_names[i];
    if (!kept.contains(i) &&
        (NamesANuisance(name) || NamesARowNumber(name) || (numbered[i] && !mostly_numbered))) {
      names.push_back(name);
    }
  }
  if (names.empty()) return absl::OkStatus();
  const std::string list = Printable(absl::StrJoin(names, ","));
  return Invalid(
      "a batch, site, cluster or id is no measurement, and a model that learns from one ",
      "can look good for the wrong reason. Leave out ", QuotedList(names), " with --ignore ", list,
      ", or add --keep ", list, " if it is a real feature");
}

}  // namespace milserve::client
