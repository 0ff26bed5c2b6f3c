#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/base/parallel.h"
#include "core/base/statistics.h"
#include "core/learners/population/family.h"
#include "core/learners/population/gates.h"

namespace milserve::population {
namespace {

// Gates are chosen on this many bags at most.
constexpr size_t kMostBags = 3000;
// A member has so many populations at most, and each is the mean of so many gates.
constexpr size_t kMostPopulations = 3;
constexpr size_t kMostGates = 4;

// The table's columns on some bags, each with mean 0 and deviation 1, or constant.
struct Standardized {
  Standardized(const Matrix& table, std::span<const uint32_t> bags)
      : columns(table.Take(bags).Transposed()) {
    for (size_t k = 0; k < columns.rows(); ++k) {
      const std::span values(columns.Row(k), bags.size());
      const std::vector<double> copy(values.begin(), values.end());
      const double mean = means.emplace_back(MeanOf(copy));
      const double deviation = DeviationOf(copy);
      const double scale = scales.emplace_back(deviation > 1e-3 ? 1 / deviation : 0);
      for (float& value : values) value = (value - mean) * scale;
    }
  }

  // [column][bag].
  Matrix columns;
  std::vector<double> means;
  std::vector<double> scales;
};

struct Choice {
  // An excess is easier to read than the lack of all other instances, so it gets a head start.
  double Strength() const { return z > 0 ? z + 0.3 : -z; }

  size_t axis;
  size_t level;
  // Fisher's z of its correlation with the response, in standard errors.
  double z;
};

// The best gate of each of the best axes. `response` has mean 0.
std::vector<Choice> BestGates(const GateTable& table, const Standardized& shares,
                              std::span<const double> response) {
  const double count = response.size();
  const double scale = 1 / (count * std::max(DeviationOf(response), 1e-9));
  std::vector<Choice> best;
  for (size_t axis = 0; axis < table.axes(); ++axis) {
    Choice& own = best.emplace_back(Choice{axis, 0, 0});
    for (size_t level = 0; level < GateTable::kLevels; ++level) {
      const double correlation =
          scale * std::transform_reduce(response.begin(), response.end(),
                                        shares.columns.Row(table.Column(axis, level)), 0.0);
      const double z = std::atanh(0.99 * correlation) * std::sqrt(count);
      if (const Choice one{axis, level, z}; one.Strength() > own.Strength()) own = one;
    }
  }
  std::ranges::stable_sort(best, std::greater(), &Choice::Strength);
  best.resize(std::min(best.size(), kMostGates));
  return best;
}

// Takes the population that follows the response best, and then any that clearly explains more.
Member ChooseGates(const GateTable& table, const Standardized& shares, std::vector<double> response,
                   double floor) {
  const double clear = std::sqrt(2 * std::log(table.axes() * GateTable::kLevels));
  const double mean = MeanOf(response);
  for (double& value : response) value -= mean;
  Member member;
  member.data.mutable_population()->set_floor(floor);
  for (size_t found = 0; found < kMostPopulations; ++found) {
    const std::vector<Choice> best = BestGates(table, shares, response);
    if (found > 0 && std::abs(best.front().z) < clear) break;
    std::vector<double> weights;
    std::vector<double> mixed(response.size());
    for (const Choice& one : best) {
      weights.push_back(
          std::copysign(std::exp(2.5 * (one.Strength() - best.front().Strength())), one.z));
      const float* const column = shares.columns.Row(table.Column(one.axis, one.level));
      for (size_t bag = 0; bag < mixed.size(); ++bag) mixed[bag] += weights.back() * column[bag];
    }
    const double slope = std::inner_product(mixed.begin(), mixed.end(), response.begin(), 0.0) /
                         std::inner_product(mixed.begin(), mixed.end(), mixed.begin(), 1e-9);
    for (size_t bag = 0; bag < mixed.size(); ++bag) response[bag] -= slope * mixed[bag];
    for (size_t k = 0; k < best.size(); ++k) {
      const size_t column = table.Column(best[k].axis, best[k].level);
      v1::PopulationHead::Gate& gate = table.Save(best[k].axis, best[k].level, member.data);
      gate.set_weight(slope * weights[k] * shares.scales[column]);
      gate.set_typical(shares.means[column]);
    }
  }
  return member;
}

class PopulationLearner final : public Learner {
 public:
  PopulationLearner(size_t clusters, size_t typical_rows)
      : clusters_(clusters), floor_(1.0 / typical_rows) {}

  std::string Describe() const override {
    return absl::StrCat("shares of populations, among the features' tails and ", clusters_,
                        " clusters");
  }

  Traits traits() const override {
    return {.space = Space::kSearch, .shows = Shows::kPopulations, .any_size = true};
  }

  Forecast Foresee(const FitSize& size) const override {
    const double bags = std::min<double>(size.bags, kMostBags);
    const double axes = GateTable::CountAxes(size.columns, clusters_);
    const double sampled = std::min(size.instances, 16384.0);
    const double row = size.pass_seconds + axes * (size.columns + 60) * kProductSeconds;
    const double table = bags * axes * GateTable::kLevels;
    return {
        .validation = size.instances * bags / size.bags * row +
                      sampled * (axes * 1.5e-8 + 25 * clusters_ * size.columns * kProductSeconds) +
                      size.folds * table * (1e-8 + size.outputs * 1e-9),
        .scratch_floats = 3 * table + sampled * (axes + size.columns) / size.folds,
        .model_floats = size.folds * size.outputs * kMostGates * size.columns};
  }

  absl::Status Prepare(Workspace& /*space*/, const Syllabus& /*syllabus*/,
                       Progress /*progress*/) const override {
    return absl::OkStatus();
  }

  absl::StatusOr<Trial> Validate(const Workspace& space, const Syllabus& syllabus,
                                 Progress progress) const override {
    const BagIndexes bags = syllabus.Draw(kMostBags, space.random().Fork(9));
    MILSERVE_ASSIGN_OR_RETURN(const GateTable table,
                              GateTable::Create(space, bags, clusters_, floor_, progress));
    Trial trial{.members = {syllabus.folds(), std::vector<Member>(syllabus.outputs())}};
    MILSERVE_RETURN_IF_ERROR(ParallelFor(syllabus.folds(), [&](size_t fold) {
      std::vector<uint32_t> taught;
      for (uint32_t i = 0; i < bags.size(); ++i) {
        if (std::ranges::binary_search(syllabus.training(fold), bags[i])) taught.push_back(i);
      }
      const Standardized shares(table.log_shares(), taught);
      for (size_t output = 0; output < syllabus.outputs(); ++output) {
        // An unknown outcome has the response 0, and so says nothing.
        std::vector<double> response(taught.size());
        for (size_t i = 0; i < taught.size(); ++i)
          response[i] = syllabus.response(output)[bags[taught[i]]];
        trial.members[fold][output] = ChooseGates(table, shares, std::move(response), floor_);
        MILSERVE_RETURN_IF_ERROR(progress.Advance(1.0 / (syllabus.folds() * syllabus.outputs())));
      }
      return absl::OkStatus();
    }));
    return trial;
  }

 private:
  size_t clusters_;
  // One instance of a typical bag.
  double floor_;
};

}  // namespace

absl::StatusOr<std::vector<LearnerPtr>> Learners(const v1::TrainingSettings& settings,
                                                 ProblemShape shape) {
  const v1::PopulationSettings& given = settings.population();
  MILSERVE_CHECK_SETTING(given, clusters, 0, 256);
  if (!shape.searchable() && !shape.alone) return std::vector<LearnerPtr>();
  return std::vector<LearnerPtr>{std::make_shared<PopulationLearner>(
      given.has_clusters() ? given.clusters() : 64, shape.rows)};
}

}  // namespace milserve::population
