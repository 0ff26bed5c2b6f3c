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
#include "core/learners/ranks.h"
#include "core/preprocess/kmeans.h"

namespace milserve {

const char* NameOf(Start start) {
  return start == Start::kKMeans           ? "k-means"
         : start == Start::kDiscriminative ? "discriminative"
                                           : "searched";
}

Start StartOf(v1::Start given, Start usual) {
  if (given == v1::START_UNSPECIFIED) return usual;
  return given == v1::START_KMEANS ? Start::kKMeans : Start::kDiscriminative;
}

size_t WitnessTable::CountTrials(double rows, double columns) {
  constexpr double kMultiplications = 1e10;
  return std::min(rows, std::clamp(kMultiplications / (rows * Padded(columns)), 256.0, 1536.0));
}

absl::StatusOr<WitnessTable> WitnessTable::Create(const ScaledBags& bags, const Syllabus& syllabus,
                                                  Random random, Progress progress) {
  constexpr size_t kBatch = 64;
  constexpr size_t kMostJudges = 3000;
  WitnessTable table;
  std::vector<double> reach = syllabus.Chances(!syllabus.directed());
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
  table.judges_ = syllabus.Draw(kMostJudges, random);
  const std::optional<ScaledBags> some =
      table.judges_.size() < bags.size() ? std::optional(bags.Take(table.judges_)) : std::nullopt;
  table.ranks_ = Matrix(table.judges_.size(), drawn.size());
  MILSERVE_RETURN_IF_ERROR(ParallelFor((drawn.size() + kBatch - 1) / kBatch, [&](size_t batch) {
    const size_t first = batch * kBatch;
    std::vector<uint32_t> rows(std::min(kBatch, drawn.size() - first));
    for (size_t k = 0; k < rows.size(); ++k) rows[k] = table.trials_[first + k].row;
    const Matrix ranks = RanksOf((some ? *some : bags).DistancesTo(bags.rows().Take(rows).view()));
    for (size_t judge = 0; judge < ranks.rows(); ++judge)
      std::copy_n(ranks.Row(judge), rows.size(), table.ranks_.Row(judge) + first);
    return progress.Check();
  }));
  return table;
}

std::vector<uint32_t> WitnessTable::Rank(const Syllabus& syllabus, size_t fold,
                                         size_t output) const {
  const std::span<const double> response = syllabus.response(output);
  const auto trains_on = [&](uint32_t bag) { return syllabus.Teaches(fold, output, bag); };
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
  return Matrix::Stacked(centres, witnesses);
}

}  // namespace milserve
