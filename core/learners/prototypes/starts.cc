#include "core/learners/prototypes/starts.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <set>
#include <tuple>
#include <utility>

#include "core/base/parallel.h"
#include "core/base/statistics.h"
#include "core/base/status.h"
#include "core/kernels/distances.h"
#include "core/preprocess/kmeans.h"

namespace milserve {
namespace {

// How likely each bag is to be asked for an instance, or with `either_side` to judge. A rare class
// gets as much attention as a common one.
std::vector<double> Chances(const Syllabus& syllabus, bool either_side) {
  std::vector<double> chances(syllabus.bags(), 1e-9);
  for (size_t output = 0; output < syllabus.outputs(); ++output) {
    for (size_t bag = 0; bag < chances.size(); ++bag) {
      const double response = syllabus.response(output)[bag];
      chances[bag] = std::max(chances[bag], either_side ? std::abs(response) : response);
    }
  }
  return chances;
}

std::vector<uint32_t> DrawJudges(const Syllabus& syllabus, Random random) {
  constexpr size_t kMostJudges = 3000;
  std::vector<double> keys = Chances(syllabus, true);
  for (double& key : keys) key = -std::log1p(-random.Uniform()) / key;
  std::vector<uint32_t> judges(syllabus.training(syllabus.whole()).begin(),
                               syllabus.training(syllabus.whole()).end());
  std::ranges::stable_sort(judges, {}, [&](uint32_t bag) { return keys[bag]; });
  judges.resize(std::min(judges.size(), kMostJudges));
  std::ranges::sort(judges);
  return judges;
}

// Equal values share a rank.
void WriteRanks(const Matrix& distances, size_t column, Matrix& ranks, size_t out_column) {
  std::vector<std::pair<float, uint32_t>> order(distances.rows());
  for (uint32_t bag = 0; bag < order.size(); ++bag) order[bag] = {distances.Row(bag)[column], bag};
  std::ranges::sort(order);
  for (size_t first = 0, end = 0; first < order.size(); first = end) {
    while (end < order.size() && order[end].first == order[first].first) ++end;
    const float rank = 0.5F * (first + end) / order.size() - 0.5F;
    for (size_t i = first; i < end; ++i) ranks.Row(order[i].second)[out_column] = rank;
  }
}

}  // namespace

size_t WitnessTable::CountTrials(double rows, double columns) {
  constexpr double kMultiplications = 1e10;
  return std::min(rows, std::clamp(kMultiplications / (rows * Padded(columns)), 256.0, 1536.0));
}

absl::StatusOr<WitnessTable> WitnessTable::Create(const ScaledBags& bags, const Syllabus& syllabus,
                                                  Random random, Progress progress) {
  constexpr size_t kBatch = 64;
  WitnessTable table;
  std::vector<double> reach = Chances(syllabus, !syllabus.directed());
  std::partial_sum(reach.begin(), reach.end(), reach.begin());
  const size_t wanted = CountTrials(bags.rows().rows(), bags.rows().columns());
  std::set<Instance> drawn;
  for (size_t draw = 0; draw < 4 * wanted && drawn.size() < wanted; ++draw) {
    const auto bag = static_cast<uint32_t>(
        std::ranges::lower_bound(reach, random.Uniform() * reach.back()) - reach.begin());
    const uint32_t first = bags.starts()[bag];
    drawn.insert(
        {first + static_cast<uint32_t>(random.Below(bags.starts()[bag + 1] - first)), bag});
  }
  table.trials_.assign(drawn.begin(), drawn.end());
  table.judges_ = DrawJudges(syllabus, random);
  const std::optional<ScaledBags> some =
      table.judges_.size() < bags.size() ? std::optional(bags.Take(table.judges_)) : std::nullopt;
  table.ranks_ = Matrix(table.judges_.size(), drawn.size());
  MILSERVE_RETURN_IF_ERROR(ParallelFor((drawn.size() + kBatch - 1) / kBatch, [&](size_t batch) {
    const size_t first = batch * kBatch;
    std::vector<uint32_t> rows(std::min(kBatch, drawn.size() - first));
    for (size_t k = 0; k < rows.size(); ++k) rows[k] = table.trials_[first + k].row;
    const Matrix distances = (some ? *some : bags).DistancesTo(bags.rows().Take(rows).view());
    for (size_t k = 0; k < rows.size(); ++k) WriteRanks(distances, k, table.ranks_, first + k);
    return progress.Check();
  }));
  return table;
}

std::vector<uint32_t> WitnessTable::Rank(const Syllabus& syllabus, size_t fold,
                                         size_t output) const {
  const std::span<const double> response = syllabus.response(output);
  const auto trains_on = [&](uint32_t bag) {
    return syllabus.known(output)[bag] && std::ranges::binary_search(syllabus.training(fold), bag);
  };
  std::vector<uint32_t> judges;
  std::vector<float> weights;
  Mean mean;
  for (uint32_t judge = 0; judge < judges_.size(); ++judge) {
    if (!trains_on(judges_[judge])) continue;
    judges.push_back(judge);
    mean.Add(weights.emplace_back(response[judges_[judge]]));
  }
  for (float& weight : weights) weight -= *mean.Get();
  Floats leanings(Padded(trials_.size()));
  AddScaledRows(ranks_.view(), judges, weights.data(), leanings.data());

  std::vector<std::tuple<bool, float, uint32_t>> ranked;
  for (size_t i = 0; i < trials_.size(); ++i) {
    const bool raises = response[trials_[i].bag] > 0;
    const bool eligible = trains_on(trials_[i].bag) && (raises || !syllabus.directed());
    ranked.emplace_back(!eligible, raises ? leanings[i] : -leanings[i], trials_[i].row);
  }
  std::ranges::sort(ranked);
  std::vector<uint32_t> rows;
  for (const auto& [barred, leaning, row] : ranked) {
    if (!barred || rows.empty()) rows.push_back(row);
  }
  return rows;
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
