#include "client/readers/study/survey.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <map>
#include <utility>

#include "absl/hash/hash.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace milserve::client {
namespace {

// The least and greatest value of each feature, as integers that order as the values do.
// That form needs no conversion of float16, and vectorizes.
struct Ranges {
  explicit Ranges(size_t features)
      : low(features, std::numeric_limits<int32_t>::max()),
        high(features, std::numeric_limits<int32_t>::min()) {}

  // Passes over NaN, whose magnitude is above that of `kInfinity`.
  template <typename Bits, int32_t kInfinity>
  void AddRow(const char* row) {
    int32_t* lows = low.data();
    int32_t* highs = high.data();
    for (size_t i = 0, size = low.size(); i < size; ++i) {
      Bits bits;
      std::memcpy(&bits, row + i * sizeof bits, sizeof bits);
      const int32_t magnitude = bits & std::numeric_limits<Bits>::max();
      const int32_t key = bits < 0 ? -magnitude : magnitude;
      lows[i] =
          std::min(lows[i], magnitude > kInfinity ? std::numeric_limits<int32_t>::max() : key);
      highs[i] =
          std::max(highs[i], magnitude > kInfinity ? std::numeric_limits<int32_t>::min() : key);
    }
  }

  void Add(const std::vector<int32_t>& lows, const std::vector<int32_t>& highs) {
    for (size_t i = 0; i < low.size(); ++i) {
      low[i] = std::min(low[i], lows[i]);
      high[i] = std::max(high[i], highs[i]);
    }
  }

  std::vector<int32_t> low;
  std::vector<int32_t> high;
};

struct ClassRanges {
  explicit ClassRanges(size_t features) : values(features), bag_maxima(features) {}

  size_t bags = 0;
  Ranges values;
  Ranges bag_maxima;
};

using Classes = std::map<std::string, ClassRanges>;

// Whether no two classes overlap in this feature and, if `single`, each has just one value.
bool Separates(const Classes& classes, Ranges ClassRanges::* of, size_t feature, bool single) {
  std::vector<std::pair<int32_t, int32_t>> spans;
  for (const auto& [label, ranges] : classes) {
    spans.emplace_back((ranges.*of).low[feature], (ranges.*of).high[feature]);
    const auto [low, high] = spans.back();
    if (low > high || (single && low != high)) return false;
  }
  std::ranges::sort(spans);
  const auto overlap = [](const auto& a, const auto& b) { return a.second >= b.first; };
  return std::ranges::adjacent_find(spans, overlap) == spans.end();
}

// The chance that bags in a random order would fall into one run for each class.
double ChanceOfSeparation(const Classes& classes) {
  double log_chance = 0;
  double runs = 0;
  double placed = 0;
  for (const auto& [label, ranges] : classes) {
    log_chance += std::log(++runs);
    for (size_t bag = 1; bag <= ranges.bags; ++bag) log_chance += std::log(bag / ++placed);
  }
  return std::exp(log_chance);
}

// A feature gives the label away if any one instance tells the class by it, or if its
// greatest value in a bag is a code for the class, as with a column of instance labels.
std::vector<size_t> FindLeaks(const BagCollection& data, const Classes& classes) {
  const double chance = ChanceOfSeparation(classes);
  if (classes.size() < 2 || chance > 0.5) return {};
  const bool beyond_chance = chance * data.features < 0.01;
  std::vector<size_t> leaks;
  for (size_t feature = 0; feature < data.features; ++feature) {
    if (Separates(classes, &ClassRanges::values, feature, /*single=*/!beyond_chance) ||
        (beyond_chance && Separates(classes, &ClassRanges::bag_maxima, feature, /*single=*/true))) {
      leaks.push_back(feature);
    }
  }
  return leaks;
}

// Bags by their number of rows and a hash that does not depend on the rows' order.
using Contents = std::map<std::pair<size_t, size_t>, std::vector<const Bag*>>;

void WarnOfDuplicates(const Contents& contents, Survey& survey) {
  std::vector<std::vector<const Bag*>> sets;
  for (const auto& [content, bags] : contents) {
    if (bags.size() > 1) sets.push_back(bags);
  }
  if (sets.empty()) return;
  std::ranges::sort(sets, {}, [](const auto& bags) { return bags.front(); });
  std::vector<std::string> descriptions;
  for (const std::vector<const Bag*>& bags : sets) {
    std::vector<std::string> ids;
    bool same_label = true;
    for (const Bag* bag : bags) {
      ids.push_back(bag->id);
      same_label = same_label && bag->label == bags.front()->label;
    }
    descriptions.push_back(
        absl::StrCat("(", QuotedList(ids, 5), same_label ? ")" : ", with different labels)"));
  }
  survey.warnings.push_back(
      absl::StrCat("duplicate bags hold the same instances: ", List(descriptions, 10),
                   "; copies are kept in one group, on one side of every split"));
}

}  // namespace

absl::StatusOr<Survey> SurveyBags(const BagCollection& data, const Progress& progress) {
  Ranges all(data.features);
  Classes classes;
  Contents contents;
  const double total = data.instances();
  size_t done = 0;
  for (const Bag& bag : data.bags) {
    Ranges ranges(data.features);
    size_t hash = 0;
    MILSERVE_RETURN_IF_ERROR(data.ReadRows(bag, [&](BagView block) {
      for (size_t i = 0; i < block.rows(); ++i) {
        const absl::string_view row = block.Rows(i, 1).bytes();
        hash += absl::HashOf(row);
        if (block.type() == ElementType::kFloat32) {
          ranges.AddRow<int32_t, 0x7F80'0000>(row.data());
        } else {
          ranges.AddRow<int16_t, 0x7C00>(row.data());
        }
      }
      done += block.rows();
      if (progress) progress(done / total);
      return absl::OkStatus();
    }));
    contents[{bag.rows, hash}].push_back(&bag);
    all.Add(ranges.low, ranges.high);
    if (bag.label.empty()) continue;
    ClassRanges& of_class = classes.try_emplace(bag.label, data.features).first->second;
    ++of_class.bags;
    of_class.values.Add(ranges.low, ranges.high);
    of_class.bag_maxima.Add(ranges.high, ranges.high);
  }

  Survey survey;
  for (size_t feature = 0; feature < data.features; ++feature) {
    if (all.low[feature] >= all.high[feature]) survey.constant_features.push_back(feature);
  }
  survey.leaking_features = FindLeaks(data, classes);
  WarnOfDuplicates(contents, survey);
  return survey;
}

}  // namespace milserve::client
