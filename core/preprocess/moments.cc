#include "core/preprocess/moments.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/base/parallel.h"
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
    const double share = other.count / (count + other.count);
    const double gap = other.mean - mean;
    squares += other.squares + gap * gap * count * share;
    mean += gap * share;
    count += other.count;
    lowest = std::min(lowest, other.lowest);
    highest = std::max(highest, other.highest);
  }
};

void AddBlock(BagView block, Matrix& sums, std::vector<Column>& columns) {
  SumColumns(block, sums.mutable_view());
  const double count = block.rows();
  for (size_t i = 0; i < columns.size(); ++i) {
    const double shifted = sums.Row(kShiftedSum)[i];
    columns[i].Merge({count, block.At(0, i) + shifted / count,
                      std::max(sums.Row(kShiftedSquares)[i] - shifted * shifted / count, 0.0),
                      sums.Row(kLowest)[i], sums.Row(kHighest)[i]});
  }
}

}  // namespace

absl::StatusOr<ColumnMoments> ComputeMoments(std::span<const BagView> bags, Progress progress) {
  constexpr size_t kBlockRows = 256;
  // Fixed, so that the order of the sums does not depend on the threads.
  const size_t parts = std::min<size_t>(8, bags.size());
  const size_t features = bags.front().features();
  std::vector<std::vector<Column>> totals(parts, std::vector<Column>(features));
  MILSERVE_RETURN_IF_ERROR(ParallelFor(parts, [&](size_t part) {
    Matrix sums(kColumnSums, features);
    for (size_t i = part; i < bags.size(); i += parts) {
      for (size_t row = 0; row < bags[i].rows(); row += kBlockRows) {
        MILSERVE_RETURN_IF_ERROR(progress.Check());
        AddBlock(bags[i].Rows(row, std::min(kBlockRows, bags[i].rows() - row)), sums, totals[part]);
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
    moments.deviation.push_back(std::sqrt(squares / all.count));
  }
  return moments;
}

}  // namespace milserve
