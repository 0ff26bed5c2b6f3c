#include "core/model/member_stack.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/base/parallel.h"
#include "core/base/status.h"
#include "core/kernels/distances.h"
#include "core/kernels/pooling.h"

namespace milserve {
namespace {

// Rows that are pooled together.
constexpr size_t kBlockRows = 16 * kRowTile;

}  // namespace

BagTotals::BagTotals(size_t points) : pool(kPoolRows, points) { ResetPool(pool.mutable_view()); }

MemberStack::MemberStack(std::shared_ptr<const Preprocessor> preprocessor,
                         std::vector<MemberPtr> members)
    : preprocessor_(std::move(preprocessor)), members_(std::move(members)) {
  for (const MemberPtr& member : members_) offsets_.push_back(points() + member->points().rows());
  Matrix widened(points(), preprocessor_->applied_width());
  sharpness_.resize(Padded(points()));
  for (size_t i = 0; i < members_.size(); ++i) {
    for (size_t k = 0; k < member(i).points().rows(); ++k) {
      preprocessor_->Widen(member(i).points().Row(k), widened.Row(offset(i) + k));
      sharpness_[offset(i) + k] = member(i).sharpness();
    }
  }
  points_ = PointSet(widened.view());
}

size_t MemberStack::ChunkRows(size_t rows) const {
  // Enough to be worth handing to another thread.
  constexpr size_t kMultiplications = 32 << 20;
  constexpr size_t kMostChunks = 64;
  const size_t per_row = (preprocessor_->applied_width() + kPadding) * (points() + kPadding);
  return RoundUp(std::max(kMultiplications / per_row, rows / kMostChunks) + 1, kBlockRows);
}

absl::Status MemberStack::Scan(BagView rows, size_t rows_before, double& radius, BlockVisitor visit,
                               Progress progress) const {
  // Rows are scaled a tile at a time, and multiplied before they leave the first-level cache.
  constexpr size_t kTileFloats = 4096;
  thread_local Floats scaled_buffer;
  thread_local Floats table_buffer;
  const size_t width = preprocessor_->applied_width();
  const size_t tile_rows =
      std::clamp(kTileFloats / Padded(rows.features()) / kRowTile * kRowTile, kRowTile, kBlockRows);
  const MutableRows scaled = Reuse(scaled_buffer, tile_rows, width);
  const MutableRows table = Reuse(table_buffer, std::min(kBlockRows, rows.rows()), points());
  float norms[kBlockRows];
  float radii[kBlockRows];
  for (size_t block = 0; block < rows.rows(); block += kBlockRows) {
    MILSERVE_RETURN_IF_ERROR(progress.Check());
    const size_t end = std::min(block + kBlockRows, rows.rows());
    for (size_t first = block; first < end; first += tile_rows) {
      const size_t count = std::min(tile_rows, end - first);
      const size_t next = first + count;
      MILSERVE_RETURN_IF_ERROR(preprocessor_->Apply(rows.Rows(first, count), rows_before + first,
                                                    scaled.Slice(0, count), norms,
                                                    radii + (first - block)));
      SquaredDistances(scaled.Slice(0, count), norms, points_, table.Slice(first - block, count),
                       rows.Rows(next, std::min(tile_rows, rows.rows() - next)).bytes());
    }
    radius = std::accumulate(radii, radii + (end - block), radius,
                             [](double sum, float square) { return sum + std::sqrt(square); });
    visit(block, table.Slice(0, end - block));
  }
  return absl::OkStatus();
}

absl::Status MemberStack::Pool(BagView rows, BagTotals& totals, Matrix* table,
                               Progress progress) const {
  const size_t chunk_rows = ChunkRows(rows.rows());
  const size_t chunks = (rows.rows() + chunk_rows - 1) / chunk_rows;
  std::vector<BagTotals> later;
  for (size_t chunk = 1; chunk < chunks; ++chunk) later.emplace_back(points());
  MILSERVE_RETURN_IF_ERROR(ParallelFor(chunks, [&](size_t chunk) {
    BagTotals& part = chunk == 0 ? totals : later[chunk - 1];
    const size_t start = chunk * chunk_rows;
    const auto add = [&](size_t first, Rows distances) {
      PoolRows(distances, sharpness(), part.pool.mutable_view());
      if (table == nullptr) return;
      std::copy_n(distances.data, distances.rows * distances.stride(), table->Row(start + first));
    };
    return Scan(rows.Rows(start, std::min(chunk_rows, rows.rows() - start)), totals.rows + start,
                part.radius, add, progress);
  }));
  for (const BagTotals& part : later) {
    MergePools(sharpness(), totals.pool.mutable_view(), part.pool.view());
    totals.radius += part.radius;
  }
  totals.rows += rows.rows();
  return absl::OkStatus();
}

Pooled MemberStack::View(const BagTotals& totals, size_t member) const {
  return {totals.pool.Row(kNearest) + offset(member), totals.pool.Row(kMass) + offset(member),
          totals.rows};
}

absl::Status MemberStack::Visit(BagView rows, size_t rows_before, BlockVisitor visit,
                                Progress progress) const {
  const size_t chunk_rows = ChunkRows(rows.rows());
  return ParallelFor((rows.rows() + chunk_rows - 1) / chunk_rows, [&](size_t chunk) {
    const size_t start = chunk * chunk_rows;
    double radius = 0;
    return Scan(
        rows.Rows(start, std::min(chunk_rows, rows.rows() - start)), rows_before + start, radius,
        [&](size_t first, Rows distances) { visit(start + first, distances); }, progress);
  });
}

}  // namespace milserve
