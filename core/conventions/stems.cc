#include "core/conventions/stems.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "absl/strings/ascii.h"
#include "core/base/random.h"
#include "core/base/spelling.h"
#include "core/base/statistics.h"
#include "core/conventions/outcome_scores.h"
#include "core/conventions/partition.h"
#include "core/conventions/words.h"

namespace milserve {
namespace {

constexpr size_t kMostCuts = 6;

enum class CutAt { kFolders, kSeparators, kDigitsToo };

bool IsSeparator(char c) { return absl::ascii_isascii(c) && !absl::ascii_isalnum(c); }

// The lengths of an id's stems, ascending. A number is never cut.
std::vector<size_t> StemLengths(std::string_view id, CutAt cut) {
  std::vector<size_t> lengths;
  for (size_t i = 1; i < id.size(); ++i) {
    if (IsSeparator(id[i - 1])) continue;
    const bool changes = absl::ascii_isdigit(id[i]) != absl::ascii_isdigit(id[i - 1]);
    if (cut == CutAt::kFolders ? id[i] == '/'
                               : IsSeparator(id[i]) || (cut == CutAt::kDigitsToo && changes)) {
      lengths.push_back(i);
    }
  }
  return lengths;
}

// As site3 and batch_B do.
bool StemNamesABatch(std::string_view stem) {
  std::vector<std::string> words = WordsOf({stem.data(), stem.size()});
  if (words.size() == 1) words[0].erase(words[0].find_last_not_of("0123456789") + 1);
  return !words.empty() && words.size() <= 2 &&
         (Holds(kBatchWords, words[0]) || Holds(kPlainBatchWords, words[0]));
}

// One way to cut all ids.
struct StemCut {
  std::vector<std::string_view> stems;
  Partition partition;
};

// Whether the sets of several bags are many, and small for their number.
bool AreManyAndSmall(const StemCut& cut, size_t classes) {
  constexpr size_t kLeastSets = 6;
  std::map<uint32_t, size_t> sizes;
  for (size_t bag = 0; bag < cut.stems.size(); ++bag) {
    if (cut.partition.first[bag] != bag)
      ++sizes.try_emplace(cut.partition.first[bag], 1).first->second;
  }
  size_t bags = 0;
  size_t largest = 0;
  for (const auto& [first, size] : sizes) {
    bags += size;
    largest = std::max(largest, size);
  }
  return sizes.size() >= kLeastSets && bags <= 0.7 * sizes.size() * sizes.size() &&
         4 * largest <= cut.stems.size() && cut.partition.sets >= 2 * classes &&
         !StemNamesABatch(cut.stems[sizes.begin()->first]);
}

// Those of that shape, the finest first.
std::vector<StemCut> ListStemCuts(std::span<const std::string> ids, size_t classes) {
  std::vector<StemCut> cuts;
  for (const CutAt at : {CutAt::kFolders, CutAt::kSeparators, CutAt::kDigitsToo}) {
    std::vector<std::vector<size_t>> lengths;
    lengths.reserve(ids.size());
    size_t most = 0;
    for (const std::string& id : ids)
      most = std::max(most, lengths.emplace_back(StemLengths(id, at)).size());
    for (size_t step = 0; step < 2 * std::min(most, kMostCuts); ++step) {
      const size_t count = step / 2;
      StemCut cut;
      for (size_t bag = 0; bag < ids.size(); ++bag) {
        const std::vector<size_t>& own = lengths[bag];
        const size_t length = count >= own.size()
                                  ? ids[bag].size()
                                  : own[step % 2 == 0 ? count : own.size() - 1 - count];
        cut.stems.emplace_back(ids[bag].data(), length);
      }
      cut.partition = Partition::ByKeys(cut.stems);
      const auto same = [&](const StemCut& one) {
        return one.partition.first == cut.partition.first;
      };
      if (AreManyAndSmall(cut, classes) && std::ranges::none_of(cuts, same))
        cuts.push_back(std::move(cut));
    }
  }
  std::ranges::stable_sort(cuts, std::greater(),
                           [](const auto& cut) { return cut.partition.sets; });
  return cuts;
}

// For each score and bag, its rank in standard deviations from the middle; 0 where it is unknown.
std::vector<std::vector<double>> StandardRanks(BagList bags, const v1::Outcome& outcome) {
  std::vector<std::vector<double>> all;
  for (const OutcomeScore& score : ScoreOutcomes(bags, outcome)) {
    std::vector<double> ranks = RanksOf(score.values);
    const double middle =
        (std::ranges::count_if(ranks, [](double rank) { return !std::isnan(rank); }) - 1.0) / 2;
    for (double& rank : ranks) rank = std::isnan(rank) ? 0 : rank - middle;
    const double deviation = DeviationOf(ranks);
    if (deviation == 0) continue;
    for (double& rank : ranks) rank /= deviation;
    all.push_back(std::move(ranks));
  }
  return all;
}

// A permutation test of whether those of `bags` that share a set agree in outcome.
bool AgreeBeyondChance(const Partition& partition, std::vector<uint32_t> bags,
                       std::span<const std::vector<double>> ranks) {
  constexpr size_t kEnoughBags = 500;
  constexpr size_t kShuffles = 999;
  constexpr size_t kMostAsHigh = 9;
  std::map<uint32_t, std::vector<uint32_t>> sets;
  for (const uint32_t bag : bags) sets[partition.first[bag]].push_back(bag);
  std::vector<uint32_t> members;
  std::vector<size_t> sizes;
  for (const auto& [first, set] : sets) {
    if (set.size() < 2 || members.size() > kEnoughBags) continue;
    members.insert(members.end(), set.begin(), set.end());
    sizes.push_back(set.size());
  }
  const auto agreement = [&](std::span<const uint32_t> order) {
    double between = 0;
    for (const std::vector<double>& rank : ranks) {
      auto bag = order.begin();
      for (const size_t size : sizes) {
        double sum = 0;
        for (size_t i = 0; i < size; ++i) sum += rank[*bag++];
        between += sum * sum / size;
      }
    }
    return between;
  };
  const double observed = agreement(members) * (1 - 1e-9);
  Random random(0);
  size_t as_high = 0;
  for (size_t shuffle = 0; shuffle < kShuffles && as_high <= kMostAsHigh; ++shuffle) {
    for (size_t i = 0; i < members.size(); ++i)
      std::swap(bags[i], bags[i + random.Below(bags.size() - i)]);
    as_high += agreement(bags) >= observed;
  }
  return as_high <= kMostAsHigh;
}

}  // namespace

std::optional<TextColumn> FindStemGroups(BagList bags, const v1::Outcome& outcome) {
  // A patient may have a few blocks or sessions. More than that under one stem make a site.
  constexpr size_t kMostGroupsOfAStem = 3;
  std::vector<std::string> ids;
  ids.reserve(bags.size());
  std::set<std::string> classes;
  for (const LabelledBag& bag : bags) {
    ids.push_back(absl::AsciiStrToLower(bag.id));
    classes.insert(bag.label);
  }
  const std::vector<StemCut> cuts = ListStemCuts(ids, classes.size());
  if (cuts.empty()) return std::nullopt;
  const std::vector<std::vector<double>> ranks = StandardRanks(bags, outcome);
  const StemCut* chosen = nullptr;
  // The first bag of each group so far.
  std::vector<uint32_t> firsts(bags.size());
  std::iota(firsts.begin(), firsts.end(), 0);
  for (const StemCut& cut : cuts) {
    if (chosen != nullptr && (!cut.partition.Contains(chosen->partition) ||
                              firsts.size() > kMostGroupsOfAStem * cut.partition.sets)) {
      continue;
    }
    if (!AgreeBeyondChance(cut.partition, firsts, ranks)) continue;
    chosen = &cut;
    std::erase_if(firsts, [&](uint32_t bag) { return cut.partition.first[bag] != bag; });
  }
  if (chosen == nullptr) return std::nullopt;
  TextColumn stems{"the stem of the id"};
  for (size_t bag = 0; bag < bags.size(); ++bag) {
    const size_t first = chosen->partition.first[bag];
    stems.cells.push_back(bags[first].id.substr(0, chosen->stems[first].size()));
  }
  return stems;
}

std::vector<std::string> PartsOfId(const std::string& id) {
  constexpr size_t kLongestCount = 4;
  if (id.size() <= kLongestCount && NumberOf(id)) return {};
  std::vector<size_t> ends = StemLengths(id, CutAt::kDigitsToo);
  ends.resize(std::min(ends.size(), 2 * kMostCuts));
  ends.push_back(id.size());
  std::vector<std::string> parts;
  for (const size_t start : std::set<size_t>{0, id.rfind('/') + 1}) {
    for (const size_t end : ends) {
      if (end > start) parts.push_back(ValueKey(id.substr(start, end - start)));
    }
  }
  // As P7 in HE_P7_a. A number there could count anything.
  for (const size_t before : StemLengths(id, CutAt::kSeparators)) {
    const auto end = std::find_if(id.begin() + before + 1, id.end(), IsSeparator);
    const std::string word(id.begin() + before + 1, end);
    if (word.size() > 1 && !NumberOf(word)) parts.push_back(ValueKey(word));
  }
  return parts;
}

}  // namespace milserve
