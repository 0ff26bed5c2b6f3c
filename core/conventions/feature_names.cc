#include "core/conventions/feature_names.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <map>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/base/spelling.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/conventions/words.h"

namespace milserve {
namespace {

// The last word decides, so that cluster_size is a measurement.
bool EndsInABatch(std::span<const std::string> words) {
  if (words.size() > 1 && Holds(kBatchEndings, words.back())) words = words.first(words.size() - 1);
  if (words.empty()) return false;
  const absl::string_view last = absl::StripSuffix(words.back(), "id");
  const bool is_plain = words.size() == 1 || Holds(kBatchQualifiers, words.front());
  return Holds(kClusterings, words.front()) ||
         (last == "res" && std::ranges::count(words, "snn") > 0) || Holds(kBatchWords, last) ||
         (is_plain && Holds(kPlainBatchWords, last));
}

// As in batch2, site_A, batch.x and cluster_k10. Beside center, a letter is an axis.
bool NamesANumberedBatch(std::vector<std::string> words) {
  for (std::string& word : words) word.erase(word.find_last_not_of("0123456789") + 1);
  while (!words.empty() && words.back().size() < 2) words.pop_back();
  return EndsInABatch(words) && !Holds(kPositionWords, words.back());
}

// As tile_id, pandas' index, a date, and CellProfiler's ImageNumber, Parent_Nuclei and
// Metadata_Well.
bool NamesBookkeeping(const std::string& name, std::span<const std::string> words) {
  if (name == "index" || name == "id" || (!words.empty() && Holds(kDateWords, words.back())))
    return true;
  if (words.size() < 2) return false;
  return words.back() == "id" || words.back() == "idx" ||
         std::ranges::count(words, "metadata") > 0 || absl::StrContains("_" + name, "_Parent_") ||
         (Holds(kNumberWords, words.back()) && Holds(kCountedThings, words[words.size() - 2]));
}

// Of a name such as "Centroid X": 0 for x, 1 for y or 2 for z, and the rest of its words.
std::optional<std::pair<size_t, std::string>> AxisOf(const std::string& name) {
  std::vector<std::string> words = WordsOf(name);
  const auto axis =
      std::ranges::find_if(words, [](const auto& one) { return Holds("x y z", one); });
  if (axis == words.end()) return std::nullopt;
  const size_t index = axis->front() - 'x';
  words.erase(axis);
  const std::string rest = absl::StrJoin(words, "");
  const bool placed =
      HasEndingIn(kPositionWords, rest) ||
      std::ranges::any_of(words, [](const auto& word) { return Holds(kPositionWords, word); }) ||
      std::ranges::all_of(words, [](const auto& word) { return Holds(kPositionQualifiers, word); });
  return placed ? std::optional(std::pair(index, rest)) : std::nullopt;
}

// The columns of each x, y and perhaps z that belong together, in the order of their x.
std::vector<std::vector<size_t>> FindPositions(std::span<const std::string> names,
                                               std::span<const std::string> keys) {
  std::map<std::string, std::map<size_t, size_t>> axes;
  for (size_t i = 0; i < names.size(); ++i) {
    if (const auto axis = AxisOf(names[i])) axes[axis->second].emplace(axis->first, i);
  }
  for (const absl::string_view pair : absl::StrSplit(kPositionPairs, ' ')) {
    const std::vector<std::string> both = absl::StrSplit(pair, '/');
    for (const size_t axis : {0, 1}) {
      const size_t column = std::ranges::find(keys, both[axis]) - keys.begin();
      if (column < keys.size()) axes[std::string(pair)].emplace(axis, column);
    }
  }
  std::vector<std::vector<size_t>> positions;
  for (const auto& [rest, columns] : axes) {
    if (!columns.contains(0) || !columns.contains(1)) continue;
    positions.emplace_back();
    for (const auto& [axis, column] : columns) positions.back().push_back(column);
  }
  std::ranges::sort(positions);
  return positions;
}

}  // namespace

FeatureRoles FindFeatureRoles(std::span<const std::string> names, const std::set<size_t>& kept) {
  std::vector<std::string> keys(names.size());
  std::ranges::transform(names, keys.begin(), LettersOf);
  FeatureRoles roles;
  std::set<size_t> unused;
  for (const std::vector<size_t>& axes : FindPositions(names, keys)) {
    unused.insert(axes.begin(), axes.end());
    if (roles.position.empty()) roles.position = {axes[0], axes[1]};
  }
  for (size_t i = 0; i < names.size(); ++i) {
    const bool is_type = !roles.type && !kept.contains(i) && Holds(kTypeColumns, keys[i]);
    if (is_type) roles.type = i;
    if (is_type || Holds(kClockColumns, keys[i])) unused.insert(i);
  }
  std::ranges::set_difference(unused, kept, std::back_inserter(roles.unused));
  if (roles.unused.size() == names.size()) return {};
  return roles;
}

bool NamePositions(std::span<const std::string> names) {
  return names.size() == 2 &&
         !FindPositions(names, std::array{LettersOf(names[0]), LettersOf(names[1])}).empty();
}

std::string DescribeFeatureRoles(std::span<const std::string> names, const FeatureRoles& roles) {
  if (roles.unused.empty()) return "";
  std::vector<std::string> all;
  std::vector<std::string> positions;
  std::vector<std::string> parts;
  for (const size_t feature : roles.unused) {
    all.push_back(names[feature]);
    if (feature == roles.type) {
      parts.push_back(Quote(all.back()) + " is taken for the instances' type");
    } else if (Holds(kClockColumns, LettersOf(all.back()))) {
      parts.push_back(Quote(all.back()) + " is taken for a clock");
    } else {
      positions.push_back(all.back());
    }
  }
  if (!positions.empty())
    parts.insert(parts.begin(),
                 "the positions " + QuotedList(positions) + " are taken for coordinates");
  return absl::StrCat(absl::StrJoin(parts, " and "), ", and not for features; to learn from what ",
                      "is measured there, add --keep ", FlagValue(all));
}

bool NamesABatch(const std::string& name) { return EndsInABatch(WordsOf(name)); }

bool NamesASite(const std::string& name) {
  return std::ranges::any_of(WordsOf(name), [](absl::string_view word) {
    word = word.substr(0, word.find_last_not_of("0123456789") + 1);
    return Holds(kSiteWords, absl::StripSuffix(word, "id"));
  });
}

bool NamesASection(const std::string& name) {
  std::vector<std::string> words = WordsOf(name);
  if (words.size() > 1 && Holds(kSectionQualifiers, words.front())) words.erase(words.begin());
  if (words.size() > 1 && Holds(kBatchEndings, words.back())) words.pop_back();
  const std::string rest = absl::StrJoin(words, "");
  return Holds(kSectionWords, rest) || Holds(kSectionWords, absl::StripSuffix(rest, "id"));
}

bool NamesATileCorner(const std::string& name) { return HasPartIn(kTileWords, LettersOf(name)); }

absl::Status RefuseNuisanceNames(std::span<const std::string> names, const std::set<size_t>& kept) {
  std::vector<std::vector<std::string>> words(names.size());
  std::ranges::transform(names, words.begin(), WordsOf);
  // Where most features are numbered sites or clusters, those are what was measured.
  const bool mostly_numbered =
      2 * std::ranges::count_if(words, NamesANumberedBatch) > std::ssize(names);
  std::vector<std::string> found;
  for (size_t i = 0; i < names.size(); ++i) {
    if (!kept.contains(i) && (EndsInABatch(words[i]) || NamesBookkeeping(names[i], words[i]) ||
                              (!mostly_numbered && NamesANumberedBatch(words[i])))) {
      found.push_back(names[i]);
    }
  }
  if (found.empty()) return absl::OkStatus();
  return Invalid("a batch, site, cluster, id, counter or date is no measurement, and a model that ",
                 "learns from one can look good for the wrong reason. Leave out ",
                 QuotedList(found), " with --ignore ", FlagValue(found), ", or add --keep ",
                 FlagValue(found), " if it is a real feature");
}

std::string FlagValue(std::span<const std::string> columns) {
  return ShellWord(absl::StrJoin(columns, ","));
}

}  // namespace milserve
