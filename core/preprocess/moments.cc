#include "core/preprocess/moments.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/base/parallel.h"
#include "core/base/random.h"
#include "core/base/status.h"
#include "core/kernels/scaling.h"

namespace milserve {
namespace {

struct Column {
  double count = 0;
  double mean = 0;
  // Of the differences from the mean.
  double squares = 0;
  float lowest = std::numeric_limits<float>::max();
  float highest = std::numeric_limits<float>::lowest();

  void Merge(const Column& other) {
    if (other.count == 0) return;
    const double share = other.count / (count + other.count);
    const double gap = other.mean - mean;
    squares += other.squares + gap * gap * count * share;
    mean += gap * share;
    count += other.count;
    lowest = std::min(lowest, other.lowest);
    highest = std::max(highest, other.highest);
  }
};

float Median(std::vector<float>& values) {
  const auto middle = values.begin() + static_cast<ptrdiff_t>(values.size() / 2);
  std::ranges::nth_element(values, middle);
  return *middle;
}

// From a sample of the instances. The typical deviation leaves out the values that equal the
// median, so that a sparse feature keeps its few other values.
Matrix FindBounds(std::span<const BagView> bags, Outliers outliers) {
  constexpr float kReach = 20;
  constexpr size_t kSampleRows = 1024;
  std::vector<BagView> sample;
  Random random(0);
  for (size_t i = 0; i < (outliers == Outliers::kBounded ? kSampleRows : 8); ++i) {
    const BagView& bag = bags[i * bags.size() / kSampleRows];
    sample.push_back(bag.Rows(random.Below(bag.rows()), 1));
  }
  Matrix bounds(kColumnBounds, bags.front().features());
  std::vector<float> values;
  for (size_t i = 0; i < bounds.columns(); ++i) {
    values.clear();
    for (const BagView& row : sample) values.push_back(row.At(0, i));
    std::erase_if(values, [](float value) { return std::isnan(value); });
    const float middle = values.empty() ? 0 : Median(values);
    std::erase(values, middle);
    for (float& value : values) value = std::abs(value - middle);
    const float reach =
        values.empty() || outliers == Outliers::kCounted ? HUGE_VALF : kReach * Median(values);
    bounds.Row(kMiddle)[i] = middle;
    bounds.Row(kFloor)[i] = middle - reach;
    bounds.Row(kCeiling)[i] = middle + reach;
  }
  return bounds;
}

void AddBlock(BagView block, const Matrix& bounds, Matrix& sums, std::vector<Column>& columns) {
  SumColumns(block, bounds.view(), sums.mutable_view());
  for (size_t i = 0; i < columns.size(); ++i) {
    const double count = sums.Row(kKnown)[i];
    const double shifted = sums.Row(kShiftedSum)[i];
    columns[i].Merge({count, sums.Row(kShift)[i] + shifted / count,
                      std::max(sums.Row(kShiftedSquares)[i] - shifted * shifted / count, 0.0),
                      sums.Row(kLowest)[i], sums.Row(kHighest)[i]});
  }
}

}  // namespace

absl::StatusOr<ColumnMoments> ComputeMoments(std::span<const BagView> bags, Outliers outliers,
                                             Progress progress) {
  constexpr size_t kBlockRows = 256;
  // Fixed, so that the order of the sums does not depend on the threads.
  const size_t parts = std::min<size_t>(8, bags.size());
  const size_t features = bags.front().features();
  const Matrix bounds = FindBounds(bags, outliers);
  std::vector<std::vector<Column>> totals(parts, std::vector<Column>(features));
  MILSERVE_RETURN_IF_ERROR(ParallelFor(parts, [&](size_t part) {
    Matrix sums(kColumnSums, features);
    for (size_t i = part; i < bags.size(); i += parts) {
      for (size_t row = 0; row < bags[i].rows(); row += kBlockRows) {
        MILSERVE_RETURN_IF_ERROR(progress.Check());
        AddBlock(bags[i].Rows(row, std::min(kBlockRows, bags[i].rows() - row)), bounds, sums,
                 totals[part]);
      }
    }
    return absl::OkStatus();
  }));

  ColumnMoments moments;
  for (size_t i = 0; i < features; ++i) {
    Column all;
    for (const std::vector<Column>& part : totals) all.Merge(part[i]);
    // The extremes alone add this much, even where squares in float32 underflow.
    const double range = static_cast<double>(all.highest) - all.lowest;
    const double squares = range > 0 ? std::max(all.squares, range * range / 2) : 0;
    moments.mean.push_back(all.mean);
    moments.deviation.push_back(std::sqrt(squares / std::max(all.count, 1.0)));
  }
  return moments;
}

}  // namespace milserve
