#include "core/member/starts.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/base/parallel.h"
#include "core/base/status.h"
#include "core/preprocess/kmeans.h"

namespace milserve {
namespace {

// The sum of the positive bags' ranks by distance, among `sample`.
double RankSum(const Matrix& distances, size_t column, std::span<const uint32_t> sample,
               const BinaryLabels& labels) {
  std::vector<std::pair<float, uint8_t>> order;
  order.reserve(sample.size());
  for (const uint32_t bag : sample) {
    order.emplace_back(distances.Row(bag)[column], labels.positive[bag]);
  }
  // Among equal distances the negatives come first, so that ties earn nothing.
  std::ranges::sort(order);
  double sum = 0;
  for (size_t rank = 0; rank < order.size(); ++rank) sum += order[rank].second * rank;
  return sum;
}

// All bags, or at most a thousand of each class.
std::vector<uint32_t> SampleBags(const BinaryLabels& labels, Random random) {
  std::vector<uint32_t> sample;
  size_t taken[2] = {};
  for (const uint32_t bag : random.Sample(labels.positive.size(), SIZE_MAX)) {
    if (taken[labels.positive[bag]]++ < 1000) sample.push_back(bag);
  }
  return sample;
}

}  // namespace

size_t WitnessTrials(size_t rows, size_t columns) {
  constexpr size_t kMultiplications = 40'000'000'000;
  return std::min(rows, std::clamp<size_t>(kMultiplications / (rows * Padded(columns)), 256, 2048));
}

absl::StatusOr<std::vector<uint32_t>> RankWitnesses(const ScaledBags& bags,
                                                    const BinaryLabels& labels, Random random,
                                                    Progress progress) {
  constexpr size_t kBatch = 64;
  const bool any_positive = std::ranges::count(labels.positive, 1) > 0;
  std::vector<uint32_t> eligible;
  for (size_t bag = 0; bag < bags.size(); ++bag) {
    if (any_positive && !labels.positive[bag]) continue;
    for (uint32_t row = bags.starts()[bag]; row < bags.starts()[bag + 1]; ++row) {
      eligible.push_back(row);
    }
  }
  std::vector<uint32_t> trials =
      random.Sample(eligible.size(), WitnessTrials(bags.rows().rows(), bags.rows().columns()));
  for (uint32_t& trial : trials) trial = eligible[trial];

  const std::vector<uint32_t> sample = SampleBags(labels, random);
  std::vector<std::pair<double, uint32_t>> ranked(trials.size());
  MILSERVE_RETURN_IF_ERROR(ParallelFor((trials.size() + kBatch - 1) / kBatch, [&](size_t batch) {
    const size_t first = batch * kBatch;
    const auto rows = std::span(trials).subspan(first, std::min(kBatch, trials.size() - first));
    const Matrix distances = bags.DistancesTo(bags.rows().Take(rows).view());
    for (size_t k = 0; k < rows.size(); ++k) {
      ranked[first + k] = {RankSum(distances, k, sample, labels), rows[k]};
    }
    return progress.Check();
  }));
  std::ranges::sort(ranked);
  for (size_t i = 0; i < ranked.size(); ++i) trials[i] = ranked[i].second;
  return trials;
}

absl::StatusOr<Matrix> AddWitnesses(const Matrix& centres, const ScaledBags& bags,
                                    std::span<const uint32_t> ranked, size_t count, Random random) {
  if (count == 0) return centres;
  const Matrix best = bags.rows().Take(ranked.first(std::min(ranked.size(), 3 * count)));
  MILSERVE_ASSIGN_OR_RETURN(const Matrix witnesses, KMeans(best, count, 1, random));
  Matrix all(centres.rows() + witnesses.rows(), witnesses.columns());
  for (size_t k = 0; k < centres.rows(); ++k) all.SetRow(k, centres.Row(k));
  for (size_t k = 0; k < witnesses.rows(); ++k) all.SetRow(centres.rows() + k, witnesses.Row(k));
  return all;
}

}  // namespace milserve
