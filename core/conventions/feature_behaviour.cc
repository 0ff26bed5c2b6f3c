#include "core/conventions/feature_behaviour.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <map>
#include <vector>

#include "core/base/statistics.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/conventions/feature_names.h"

namespace milserve {
namespace {

// A smaller bag is in order by chance, and a few bags are no rule.
constexpr size_t kLeastOrderedRows = 6;
constexpr size_t kLeastJudgedBags = 4;
constexpr size_t kMostJudgedBags = 64;
constexpr size_t kJudgedRows = 256;

// One feature of one bag, at no more than kJudgedRows rows.
class FeatureRun {
 public:
  FeatureRun(BagView bag, size_t feature) : bag_(bag), feature_(feature) {}

  float first() const { return At(0); }
  float last() const { return At(bag_.rows() - 1); }

  bool NeverFalls() const {
    const size_t step = bag_.rows() / kJudgedRows + 1;
    for (size_t row = step; row < bag_.rows(); row += step) {
      if (!(At(row) >= At(row - step))) return false;
    }
    return last() >= first();
  }

  // Most steps are 1, as in 1, 2, 3, 1, 2, 3; or the values are a run of whole numbers, shuffled.
  bool Counts() const {
    const size_t rows = std::min(bag_.rows(), kJudgedRows);
    std::set<float> seen;
    size_t ones = 0;
    for (size_t row = 0; row < rows; ++row) {
      if (!(At(row) == std::trunc(At(row)))) return false;
      seen.insert(At(row));
      ones += row > 0 && At(row) - At(row - 1) == 1;
    }
    return 4 * ones >= 3 * (rows - 1) ||
           (seen.size() == rows && *seen.rbegin() - *seen.begin() < bag_.rows());
  }

  // How far it has come after this share of the rows, less that share.
  double Lead(double share) const {
    const size_t row = std::lround(share * (bag_.rows() - 1));
    return (At(row) - first()) / (last() - first()) - row / (bag_.rows() - 1.0);
  }

 private:
  float At(size_t row) const { return bag_.At(row, feature_); }

  BagView bag_;
  size_t feature_;
};

template <typename Test>
bool NearlyAll(std::span<const FeatureRun> runs, Test test) {
  size_t failures = 0;
  return std::ranges::none_of(runs, [&](const FeatureRun& run) {
    return !std::invoke(test, run) && ++failures > runs.size() / 10;
  });
}

// A clock rises evenly. A measurement by which the rows were sorted rises faster in its tails.
bool RisesEvenly(std::span<const FeatureRun> runs) {
  constexpr double kMostLead = 0.06;
  return std::ranges::all_of(std::array{0.15, 0.5, 0.85}, [&](double share) {
    Mean lead;
    for (const FeatureRun& run : runs) {
      if (run.last() > run.first()) lead.Add(run.Lead(share));
    }
    return std::abs(lead.Get().value_or(1)) < kMostLead;
  });
}

// As the numbers of images do, no two bags share a value.
bool RisesThroughTheStudy(std::vector<FeatureRun> runs) {
  std::ranges::sort(runs, {}, &FeatureRun::first);
  const auto overlap = [](const auto& one, const auto& next) { return one.last() >= next.first(); };
  return std::ranges::adjacent_find(runs, overlap) == runs.end();
}

bool IsCounterOrClock(std::span<const BagView> bags, size_t feature) {
  std::vector<FeatureRun> runs;
  runs.reserve(bags.size());
  for (const BagView& bag : bags) runs.emplace_back(bag, feature);
  if (NearlyAll(runs, &FeatureRun::Counts)) return true;
  if (!NearlyAll(runs, &FeatureRun::NeverFalls)) return false;
  std::erase_if(runs, [](const FeatureRun& run) { return !(run.last() > run.first()); });
  return 2 * runs.size() > bags.size() && (RisesEvenly(runs) || RisesThroughTheStudy(runs));
}

// Whether it never varies within one of these bags, and several of them differ from the rest.
bool DescribesWholeBags(std::span<const BagView> bags, size_t feature) {
  constexpr size_t kLeastDiffering = 3;
  std::map<float, size_t> counts;
  size_t known = 0;
  size_t commonest = 0;
  for (const BagView& bag : bags) {
    const float first = bag.At(0, feature);
    if (std::isnan(first)) continue;
    if (bag.At(bag.rows() - 1, feature) != first) return false;
    ++known;
    commonest = std::max(commonest, ++counts[first]);
  }
  if (known - commonest < kLeastDiffering) return false;
  return std::ranges::all_of(bags, [&](const BagView& bag) {
    for (size_t row = 1; row < bag.rows(); ++row) {
      if (std::abs(bag.At(row, feature) - bag.At(0, feature)) > 0) return false;
    }
    return true;
  });
}

// What most features do is how the data is, and no fault of some.
template <typename Test>
std::vector<std::string> FindOddFeatures(size_t features, std::span<const std::string> names,
                                         const std::set<size_t>& kept, Test test) {
  std::vector<std::string> found;
  for (size_t i = 0; i < features; ++i) {
    if (!kept.contains(i) && test(i))
      found.push_back(names.empty() ? absl::StrCat(i + 1) : names[i]);
  }
  if (2 * found.size() > features) found.clear();
  return found;
}

}  // namespace

absl::Status CheckFeatureBehaviour(std::span<const BagView> bags,
                                   std::span<const std::string> names,
                                   const std::set<size_t>& kept) {
  std::vector<BagView> several;
  std::vector<BagView> large;
  for (const BagView& bag : bags) {
    if (bag.rows() > 1) several.push_back(bag);
    if (bag.rows() >= kLeastOrderedRows && large.size() < kMostJudgedBags) large.push_back(bag);
  }
  if (2 * several.size() <= bags.size()) return absl::OkStatus();
  const size_t features = bags.front().features();
  const auto counters = FindOddFeatures(features, names, kept, [&](size_t feature) {
    return large.size() >= kLeastJudgedBags && IsCounterOrClock(large, feature);
  });
  if (!counters.empty()) {
    return Invalid(
        counters.size() == 1 ? "feature " : "each of the features ", QuotedList(counters),
        " counts up within each bag, as a counter or a clock does, so a model could learn ",
        "how the bags were recorded. Leave it out with --ignore ", FlagValue(counters),
        ", or add --keep ", FlagValue(counters), " if it is a measurement");
  }
  const auto facts = FindOddFeatures(names.size(), names, kept, [&](size_t feature) {
    return DescribesWholeBags(several, feature);
  });
  if (facts.empty()) return absl::OkStatus();
  return Invalid(facts.size() == 1 ? "feature " : "each of the features ", QuotedList(facts),
                 " differs between bags but never within one. If it is a fact about the bag, such ",
                 "as age, add --covariates ", FlagValue(facts), "; if it is a batch, --ignore ",
                 FlagValue(facts), "; if it is a real feature, --keep ", FlagValue(facts));
}

}  // namespace milserve
