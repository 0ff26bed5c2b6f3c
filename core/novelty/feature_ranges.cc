#include "core/novelty/feature_ranges.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

#include "core/base/parallel.h"
#include "core/base/status.h"
#include "core/novelty/feature_moments.h"

namespace milserve {
namespace {

// Of one feature, over some bags.
struct Extent {
  // NaN leaves the least and greatest as they are.
  void Merge(const Extent& other) {
    least_mean = std::min(least_mean, other.least_mean);
    most_mean = std::max(most_mean, other.most_mean);
    least_deviation = std::min(least_deviation, other.least_deviation);
    most_deviation = std::max(most_deviation, other.most_deviation);
    least_rate = std::min(least_rate, other.least_rate);
    rates += other.rates;
  }

  double least_mean = HUGE_VAL;
  double most_mean = -HUGE_VAL;
  double least_deviation = HUGE_VAL;
  double most_deviation = 0;
  double least_rate = 1;
  double rates = 0;
};

// For each feature, the share of instances that differ from the one before. Needs two rows.
template <typename Word>
std::vector<float> ChangeRates(BagView bag) {
  constexpr size_t kMostPairs = 64;
  const size_t pairs = std::min(bag.rows() - 1, kMostPairs);
  const size_t features = bag.features();
  std::vector<float> rates(features);
  std::vector<Word> words(2 * features);
  for (size_t pair = 0; pair < pairs; ++pair) {
    std::memcpy(words.data(), bag.Rows(pair * (bag.rows() - 1) / pairs, 2).data(),
                2 * bag.row_bytes());
    for (size_t i = 0; i < features; ++i) rates[i] += words[i] != words[features + i] ? 1.0F : 0.0F;
  }
  for (float& rate : rates) rate /= pairs;
  return rates;
}

void Extend(BagView bag, std::vector<Extent>& extents) {
  const BagProfile profile = ProfileOf(bag);
  const std::vector<float> rates = bag.rows() == 1 ? std::vector<float>()
                                   : bag.type() == ElementType::kFloat32
                                       ? ChangeRates<uint32_t>(bag)
                                       : ChangeRates<uint16_t>(bag);
  for (size_t i = 0; i < extents.size(); ++i) {
    const double mean = profile.means[i];
    const double deviation = profile.deviations[i];
    extents[i].Merge({mean, mean, deviation, deviation, rates.empty() ? 1 : rates[i],
                      rates.empty() ? 0 : rates[i]});
  }
}

}  // namespace

absl::Status WriteFeatureRanges(std::span<const BagView> bags, v1::ModelData& model,
                                Progress progress) {
  constexpr ptrdiff_t kLeastBags = 10;
  constexpr size_t kParts = 8;
  const auto with_pairs = std::ranges::count_if(bags, [](BagView bag) { return bag.rows() > 1; });
  if (with_pairs < (model.feature_ranges().bags() > 0 ? 1 : kLeastBags)) return absl::OkStatus();
  std::vector parts(kParts, std::vector<Extent>(bags.front().features()));
  MILSERVE_RETURN_IF_ERROR(ParallelFor(kParts, [&](size_t part) {
    for (size_t bag = part; bag < bags.size(); bag += kParts) {
      MILSERVE_RETURN_IF_ERROR(progress.Check());
      Extend(bags[bag], parts[part]);
    }
    return absl::OkStatus();
  }));
  const v1::FeatureRanges known = model.feature_ranges();
  v1::FeatureRanges& ranges = *model.mutable_feature_ranges() = {};
  ranges.set_bags(known.bags() + bags.size());
  for (size_t i = 0; i < bags.front().features(); ++i) {
    Extent all;
    for (const std::vector<Extent>& part : parts) all.Merge(part[i]);
    if (all.least_mean > all.most_mean) all = {0, 0, 0, 0, 0, 0};
    // A new bag may lie as far below the dullest training bag as that one lies below the mean.
    all.least_rate = all.rates > 0 ? all.least_rate * all.least_rate * with_pairs / all.rates : 0;
    if (const int k = static_cast<int>(i); known.bags() > 0) {
      all.Merge({known.least_mean(k), known.most_mean(k), known.least_deviation(k),
                 known.most_deviation(k), known.change_rate(k), 0});
    }
    ranges.add_least_mean(all.least_mean);
    ranges.add_most_mean(all.most_mean);
    ranges.add_least_deviation(all.least_deviation);
    ranges.add_most_deviation(all.most_deviation);
    ranges.add_change_rate(all.least_rate);
  }
  return absl::OkStatus();
}

}  // namespace milserve
