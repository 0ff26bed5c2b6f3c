#include "core/screening/near_copies.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <set>

#include "core/base/parallel.h"
#include "core/base/random.h"
#include "core/base/status.h"
#include "core/kernels/scaling.h"

namespace milserve {
namespace {

// Each axis gives two opposite directions, so that no one instance is extreme in most.
constexpr size_t kAxes = kOutlineDirections / 2;
// Features are first summed into this many, so that an instance costs about one pass over it.
constexpr size_t kFoldedFeatures = 32;

// The reciprocal of each feature's typical size, which rounding errors follow, with a random sign.
std::vector<float> OutlineWeights(const DataSet& data) {
  const size_t rows = std::clamp<size_t>((1 << 20) / data.features(), 64, 2048);
  std::vector<double> squares(data.features());
  Random random(0);
  for (size_t i = 0; i < rows; ++i) {
    const BagView bag = data.bag(random.Below(data.size())).instances;
    const size_t row = random.Below(bag.rows());
    for (size_t feature = 0; feature < squares.size(); ++feature) {
      const double value = bag.At(row, feature);
      if (std::isfinite(value)) squares[feature] += value * value / rows;
    }
  }
  std::vector<float> weights;
  weights.reserve(squares.size());
  for (const double square : squares)
    weights.push_back(square > 1e-30 ? (random.Below(2) == 0 ? 1 : -1) / std::sqrt(square) : 0);
  return weights;
}

class Outliner {
 public:
  explicit Outliner(const std::vector<float>& weights)
      : scaling_{.center = Floats(Padded(weights.size())), .scale = PaddedCopy(weights), .clip = 4},
        row_(1, weights.size()) {
    Random random(1);
    const double unit = std::sqrt(12.0 / weights.size());
    for (auto& feature : axes_) {
      for (float& entry : feature) entry = static_cast<float>((random.Uniform() - 0.5) * unit);
    }
  }

  // Returns the rows that count, which are those without missing values.
  absl::StatusOr<uint32_t> Outline(BagView bag, float* extremes, Progress progress) {
    uint32_t counted = 0;
    for (size_t row = 0; row < bag.rows(); ++row) {
      if (row % 1024 == 0) MILSERVE_RETURN_IF_ERROR(progress.Check());
      float norm = 0;
      float radius = 0;
      if (!ScaleRows(bag.Rows(row, 1), scaling_, row_.mutable_view(), &norm, &radius)) continue;
      const std::array<float, kAxes> along = Project(row_.Row(0), bag.features());
      for (size_t i = 0; i < kOutlineDirections; ++i) {
        const float value = i < kAxes ? along[i] : -along[i - kAxes];
        extremes[i] = counted == 0 ? value : std::max(extremes[i], value);
      }
      ++counted;
    }
    return counted;
  }

 private:
  std::array<float, kAxes> Project(const float* values, size_t features) const {
    std::array<float, kFoldedFeatures> folded = {};
    for (size_t first = 0; first < features; first += kFoldedFeatures) {
      const size_t count = std::min(kFoldedFeatures, features - first);
      for (size_t i = 0; i < count; ++i) folded[i] += values[first + i];
    }
    std::array<float, kAxes> along = {};
    for (size_t i = 0; i < std::min(kFoldedFeatures, features); ++i) {
      for (size_t axis = 0; axis < kAxes; ++axis) along[axis] += folded[i] * axes_[i][axis];
    }
    return along;
  }

  RowScaling scaling_;
  Matrix row_;
  std::array<std::array<float, kAxes>, kFoldedFeatures> axes_;
};

// float16 and bfloat16 move an extreme by less.
float Slack(float extreme) { return 3e-3F + 1e-3F * std::abs(extreme); }

class OutlineMatcher {
 public:
  explicit OutlineMatcher(const Outlines& outlines)
      : outlines_(outlines), rare_(outlines.extremes.size()) {
    const size_t bags = outlines.rows.size();
    const ptrdiff_t most_alike = std::max<ptrdiff_t>(4, bags / 10);
    for (size_t direction = 0; direction < kOutlineDirections; ++direction) {
      const auto extreme = [&](uint32_t bag) { return Extreme(bag, direction); };
      std::vector<uint32_t>& order = orders_[direction];
      order.resize(bags);
      std::iota(order.begin(), order.end(), 0);
      std::ranges::stable_sort(order, {}, extreme);
      for (const uint32_t bag : order) {
        const float own = extreme(bag);
        rare_[bag * kOutlineDirections + direction] =
            std::ranges::upper_bound(order, own + Slack(own), {}, extreme) -
                std::ranges::lower_bound(order, own - Slack(own), {}, extreme) <=
            most_alike;
      }
    }
  }

  // A copy is one of a bag's next few neighbours in some direction.
  std::vector<std::pair<uint32_t, uint32_t>> FindPairs() const {
    constexpr size_t kNeighbours = 8;
    std::set<std::pair<uint32_t, uint32_t>> pairs;
    for (size_t direction = 0; direction < kOutlineDirections; ++direction) {
      const std::vector<uint32_t>& order = orders_[direction];
      for (size_t i = 0; i < order.size(); ++i) {
        const float own = Extreme(order[i], direction);
        for (size_t next = i + 1; next < std::min(order.size(), i + 1 + kNeighbours); ++next) {
          if (Extreme(order[next], direction) > own + Slack(own)) break;
          if (AreNearCopies(order[i], order[next]))
            pairs.insert(std::minmax(order[i], order[next]));
        }
      }
    }
    return {pairs.begin(), pairs.end()};
  }

 private:
  float Extreme(uint32_t bag, size_t direction) const {
    return outlines_.extremes[bag * kOutlineDirections + direction];
  }

  bool AreNearCopies(uint32_t part, uint32_t whole) const {
    // Bags of fewer numbers agree by chance.
    constexpr size_t kLeastNumbers = 12;
    const std::vector<uint32_t>& rows = outlines_.rows;
    if (rows[part] > rows[whole]) std::swap(part, whole);
    if (2 * rows[part] < rows[whole] || rows[part] * outlines_.weights.size() < kLeastNumbers)
      return false;
    size_t agreeing = 0;
    size_t telling = 0;
    bool within = rows[part] < rows[whole];
    for (size_t direction = 0; direction < kOutlineDirections; ++direction) {
      const float excess = Extreme(part, direction) - Extreme(whole, direction);
      const float slack = Slack(Extreme(whole, direction));
      within &= excess <= slack;
      if (std::abs(excess) > slack) continue;
      ++agreeing;
      telling += rare_[whole * kOutlineDirections + direction];
    }
    return 3 * telling >= kOutlineDirections && (within || 4 * agreeing >= 3 * kOutlineDirections);
  }

  const Outlines& outlines_;
  std::array<std::vector<uint32_t>, kOutlineDirections> orders_;
  // For each extreme, whether few bags share it.
  std::vector<bool> rare_;
};

}  // namespace

absl::StatusOr<Outlines> OutlineBags(const DataSet& data, std::vector<float> weights,
                                     Progress progress) {
  Outlines outlines{weights.empty() ? OutlineWeights(data) : std::move(weights),
                    std::vector<uint32_t>(data.size()),
                    std::vector<float>(data.size() * kOutlineDirections)};
  const Outliner shared(outlines.weights);
  MILSERVE_RETURN_IF_ERROR(ParallelForRuns(data.size(), [&](size_t first, size_t end) {
    Outliner outliner = shared;
    for (size_t i = first; i < end; ++i) {
      MILSERVE_ASSIGN_OR_RETURN(
          outlines.rows[i], outliner.Outline(data.bag(i).instances,
                                             &outlines.extremes[i * kOutlineDirections], progress));
    }
    return absl::OkStatus();
  }));
  return outlines;
}

std::vector<std::pair<uint32_t, uint32_t>> FindNearCopies(const Outlines& outlines) {
  // With fewer features, all directions find the same few instances.
  constexpr ptrdiff_t kLeastFeatures = 3;
  const auto used = [](float weight) { return weight != 0; };
  if (std::ranges::count_if(outlines.weights, used) < kLeastFeatures) return {};
  return OutlineMatcher(outlines).FindPairs();
}

}  // namespace milserve
