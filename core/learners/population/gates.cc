#include "core/learners/population/gates.h"

#include <algorithm>
#include <cmath>

#include "core/base/parallel.h"
#include "core/kernels/distances.h"
#include "core/kernels/pooling.h"
#include "core/preprocess/fit.h"
#include "core/preprocess/kmeans.h"

namespace milserve::population {
namespace {

// Wider data has gates only on its clusters.
constexpr size_t kMostFeatures = 256;

}  // namespace

void Axes::Project(const Rows& rows, const float* norms, const MutableRows& out) const {
  Products(rows, directions_, out);
  for (size_t row = 0; row < rows.rows; ++row) {
    float* const values = out.Row(row);
    const float norm = norms[row];
    for (size_t k = 0; k < size(); ++k) values[k] += square_weights_[k] * norm;
  }
}

size_t GateTable::CountAxes(size_t features, size_t clusters) {
  return 2 * (std::min(features, kMostFeatures) + clusters + clusters / 4);
}

absl::StatusOr<GateTable> GateTable::Create(const Workspace& space, std::span<const uint32_t> bags,
                                            size_t clusters, double floor, Progress progress) {
  const Random random = space.random().Fork(8);
  const size_t width = space.preprocessor()->width();
  const size_t sampled = std::min<size_t>(16'384, (2 << 20) / Padded(width));
  MILSERVE_ASSIGN_OR_RETURN(const Matrix sample,
                            SampleInstances(space.bags(), *space.preprocessor(), sampled, random));
  Matrix centres;
  for (const size_t count : {clusters / 4, clusters}) {
    if (count == 0) continue;
    MILSERVE_ASSIGN_OR_RETURN(const Matrix more,
                              KMeans(sample, count, 1, random.Fork(count), progress));
    centres = Matrix::Stacked(centres, more);
  }
  GateTable table;
  const size_t features = std::min(width, kMostFeatures);
  table.directions_ = Matrix(2 * (features + centres.rows()), width);
  std::vector<float> square_weights(table.directions_.rows());
  for (size_t k = 0; k < 2 * features; ++k) table.directions_.Row(k)[k / 2] = k % 2 == 0 ? 1 : -1;
  for (size_t k = 0, axis = 2 * features; k < centres.rows(); ++k, axis += 2) {
    // Closeness to the centre; and the way there, by the features in which it stands out.
    square_weights[axis] = -0.5F;
    for (size_t i = 0; i < width; ++i) {
      const float value = centres.Row(k)[i];
      table.directions_.Row(axis)[i] = value;
      table.directions_.Row(axis + 1)[i] = value * std::min(std::abs(value), 20.0F) / 20;
    }
  }
  table.axes_ = Axes(table.directions_, std::move(square_weights));
  table.PlaceLevels(sample);

  table.log_shares_ = Matrix(bags.size(), kLevels * Padded(table.axes()));
  MILSERVE_RETURN_IF_ERROR(ParallelForMany(bags.size(), [&](size_t i) {
    const std::span sums(table.log_shares_.Row(i), table.log_shares_.columns());
    Floats buffer;
    const auto count = [&](size_t /*first*/, Rows rows, const float* norms) {
      const MutableRows values = Reuse(buffer, rows.rows, table.axes());
      table.axes_.Project(rows, norms, values);
      for (size_t level = 0; level < kLevels; ++level) {
        AddRamps(values, table.lows_.Row(level), table.gains_.Row(level),
                 &sums[table.Column(0, level)]);
      }
    };
    MILSERVE_RETURN_IF_ERROR(space.ForEachTile(bags[i], count, progress));
    for (float& sum : sums)
      sum = std::log(static_cast<float>(floor) + sum / space.bags()[bags[i]].rows());
    return absl::OkStatus();
  }));
  return table;
}

void GateTable::PlaceLevels(const Matrix& sample) {
  constexpr double kWidestShare = 0.4;
  constexpr size_t kBlock = 8 * kRowTile;
  Matrix values(axes(), sample.rows());
  Matrix block(kBlock, axes());
  float norms[kBlock];
  for (size_t first = 0; first < sample.rows(); first += kBlock) {
    const Rows rows = sample.view().Slice(first, std::min(kBlock, sample.rows() - first));
    SquaredNorms(rows, norms);
    axes_.Project(rows, norms, block.mutable_view().Slice(0, rows.rows));
    for (size_t axis = 0; axis < axes(); ++axis) {
      float* const out = values.Row(axis) + first;
      for (size_t row = 0; row < rows.rows; ++row) out[row] = block.Row(row)[axis];
    }
  }
  lows_ = Matrix(kLevels + 1, axes());
  gains_ = Matrix(kLevels, axes());
  for (size_t axis = 0; axis < axes(); ++axis) {
    float* const first = values.Row(axis);
    float* end = first + sample.rows();
    for (size_t level = 0; level <= kLevels; ++level) {
      float* const place = first + (static_cast<size_t>(kWidestShare * sample.rows()) >> level);
      std::nth_element(first, place, end, std::greater());
      lows_.Row(level)[axis] = *place;
      end = place + 1;
    }
    for (size_t level = 0; level < kLevels; ++level) {
      const float low = lows_.Row(level)[axis];
      const float rise = lows_.Row(level + 1)[axis] - low;
      // A steeper gate would turn on rounding.
      if (rise > 1e-3F * std::abs(low) + 1e-6F && rise < 1e18F) gains_.Row(level)[axis] = 1 / rise;
    }
  }
}

v1::PopulationHead::Gate& GateTable::Save(size_t axis, size_t level, v1::MemberData& member) const {
  member.mutable_points()->Add(directions_.Row(axis),
                               directions_.Row(axis) + directions_.columns());
  v1::PopulationHead::Gate& gate = *member.mutable_population()->add_gates();
  const bool usable = gains_.Row(level)[axis] > 0;
  gate.set_square_weight(axes_.square_weight(axis));
  gate.set_low(usable ? lows_.Row(level)[axis] : 0);
  gate.set_high(usable ? lows_.Row(level + 1)[axis] : 1);
  gate.set_blur(usable ? std::min((lows_.Row(kLevels)[axis] - gate.low()) / 6, 1e18F) : 1);
  return gate;
}

}  // namespace milserve::population
