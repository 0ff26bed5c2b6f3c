#include "core/novelty/feature_moments.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "core/bags/limits.h"
#include "core/base/random.h"
#include "core/kernels/scaling.h"

namespace milserve {

FeatureMoments::FeatureMoments(size_t features) : sums_(features) {}

void FeatureMoments::Add(BagView rows) {
  constexpr size_t kBatchRows = 32;
  // Between each row and the one of twice its number.
  const size_t sampled = std::bit_floor(std::max<size_t>(32, 16'384 / sums_.size()));
  const auto stride_at = [&](size_t row) {
    return std::max<size_t>(std::bit_floor(row) / sampled, 1);
  };
  const size_t first = rows_;
  rows_ += rows.rows();
  thread_local std::vector<float> batch;
  batch.resize(std::max(batch.size(), kBatchRows * sums_.size()));
  for (size_t count = 1; count > 0;) {
    const size_t stride = stride_at(next_);
    for (count = 0; count < kBatchRows && stride_at(next_) == stride; ++count, next_ += stride) {
      // At a random place, so that no period in the rows can hide from it.
      const size_t row = next_ + (Random(next_).Next() & (stride - 1));
      if (row >= rows_) break;
      std::memcpy(reinterpret_cast<char*>(batch.data()) + count * rows.row_bytes(),
                  rows.Rows(row - first, 1).data(), rows.row_bytes());
    }
    if (count > 0) AddSample({batch.data(), count, sums_.size(), rows.type()}, stride);
  }
}

void FeatureMoments::AddSample(BagView sample, double weight) {
  thread_local Floats bounds_buffer;
  thread_local Floats sums_buffer;
  const MutableRows bounds = Reuse(bounds_buffer, kColumnBounds, sums_.size());
  std::fill_n(bounds.Row(kMiddle), bounds.stride(), 0.0F);
  std::fill_n(bounds.Row(kFloor), bounds.stride(), -kMaxMagnitude);
  std::fill_n(bounds.Row(kCeiling), bounds.stride(), kMaxMagnitude);
  const MutableRows found = Reuse(sums_buffer, kColumnSums, sums_.size());
  SumColumns(sample, bounds, found);
  for (size_t i = 0; i < sums_.size(); ++i) {
    Sums& sums = sums_[i];
    if (weights_ == 0) sums.shift = found.Row(kShift)[i];
    const double offset = found.Row(kShift)[i] - sums.shift;
    const double known = found.Row(kKnown)[i];
    const double sum = found.Row(kShiftedSum)[i];
    sums.known += weight * known;
    sums.sum += weight * (sum + known * offset);
    sums.squares += weight * (found.Row(kShiftedSquares)[i] + offset * (2 * sum + known * offset));
  }
  weights_ += weight * sample.rows();
  squared_weights_ += weight * weight * sample.rows();
}

BagProfile FeatureMoments::Profile() const {
  BagProfile profile{std::vector<float>(sums_.size()), std::vector<float>(sums_.size()),
                     weights_ * weights_ / squared_weights_};
  for (size_t i = 0; i < sums_.size(); ++i) {
    const Sums& sums = sums_[i];
    const double share = sums.known > 0 ? 1 / sums.known : NAN;
    const double mean = sums.sum * share;
    profile.means[i] = sums.shift + mean;
    profile.deviations[i] = std::sqrt(std::max(sums.squares * share - mean * mean, 0.0));
  }
  return profile;
}

BagProfile ProfileOf(BagView bag) {
  FeatureMoments moments(bag.features());
  moments.Add(bag);
  return moments.Profile();
}

}  // namespace milserve
