#include "core/learners/bag_scan.h"

#include <algorithm>
#include <cmath>

#include "core/base/parallel.h"
#include "core/base/status.h"
#include "core/kernels/distances.h"

namespace milserve {
namespace {

constexpr size_t kMostTileRows = 16 * kRowTile;

size_t ChunkRows(size_t rows, size_t work_per_row) {
  // Enough to be worth handing to another thread.
  constexpr size_t kMultiplications = 32 << 20;
  constexpr size_t kMostChunks = 64;
  return RoundUp(std::max(kMultiplications / work_per_row, rows / kMostChunks) + 1, kMostTileRows);
}

}  // namespace

BagScan::BagScan(std::shared_ptr<const Preprocessor> preprocessor, std::vector<ScorerPtr> scorers)
    : preprocessor_(std::move(preprocessor)),
      scorers_(std::move(scorers)),
      work_per_row_(preprocessor_->work_per_row()) {
  for (const ScorerPtr& scorer : scorers_) work_per_row_ += scorer->work_per_row();
}

BagTotals BagScan::Start() const {
  BagTotals totals;
  totals.states.reserve(size());
  for (const ScorerPtr& scorer : scorers_) totals.states.push_back(scorer->Start());
  return totals;
}

absl::Status BagScan::RunChunk(BagView rows, size_t rows_before, BagTotals& part, Visitor visit,
                               Progress progress) const {
  // Rows are scaled a tile at a time, and multiplied before they leave the first-level cache.
  constexpr size_t kTileFloats = 4096;
  thread_local Floats scaled_buffer;
  thread_local Floats table_buffer;
  const size_t tile_rows = std::clamp(kTileFloats / Padded(rows.features()) / kRowTile * kRowTile,
                                      kRowTile, kMostTileRows);
  float norms[kMostTileRows];
  float radii[kMostTileRows];
  for (size_t first = 0; first < rows.rows(); first += tile_rows) {
    MILSERVE_RETURN_IF_ERROR(progress.Check());
    const size_t count = std::min(tile_rows, rows.rows() - first);
    const size_t next = first + count;
    const MutableRows scaled = Reuse(scaled_buffer, count, preprocessor_->applied_width());
    MILSERVE_ASSIGN_OR_RETURN(
        const size_t filled,
        preprocessor_->Apply(rows.Rows(first, count), rows_before + first, scaled, norms, radii));
    part.imputed += filled;
    for (size_t row = 0; row < count; ++row) part.radius += std::sqrt(radii[row]);
    const BagView upcoming = rows.Rows(next, std::min(tile_rows, rows.rows() - next));
    for (size_t i = 0; i < size(); ++i) {
      const MutableRows table = Reuse(table_buffer, count, scorer(i).columns());
      scorer(i).Project(scaled, norms, table, upcoming.bytes());
      const Tile tile{scaled, norms, table};
      if (!part.states.empty()) scorer(i).Add(tile, part.states[i]);
      visit(i, tile, first);
    }
  }
  return absl::OkStatus();
}

absl::Status BagScan::Run(BagView rows, BagTotals& totals, bool reduce, Visitor visit,
                          Progress progress) const {
  const size_t chunk_rows = ChunkRows(rows.rows(), work_per_row_);
  std::vector<BagTotals> parts((rows.rows() + chunk_rows - 1) / chunk_rows);
  MILSERVE_RETURN_IF_ERROR(ParallelFor(parts.size(), [&](size_t chunk) {
    const size_t start = chunk * chunk_rows;
    // Later chunks start afresh, which keeps their sums of floats short.
    if (reduce) {
      parts[chunk].states = totals.rows + start == 0 ? std::move(totals.states) : Start().states;
    }
    return RunChunk(
        rows.Rows(start, std::min(chunk_rows, rows.rows() - start)), totals.rows + start,
        parts[chunk],
        [&](size_t scorer, const Tile& tile, size_t first) { visit(scorer, tile, start + first); },
        progress);
  }));
  for (BagTotals& part : parts) {
    if (totals.states.empty()) totals.states.swap(part.states);
    for (size_t i = 0; i < part.states.size(); ++i)
      scorer(i).Merge(totals.states[i], part.states[i]);
    totals.radius += part.radius;
    totals.imputed += part.imputed;
  }
  totals.rows += rows.rows();
  return absl::OkStatus();
}

absl::Status BagScan::Add(BagView rows, BagTotals& totals, Progress progress) const {
  return Run(rows, totals, true, [](size_t, const Tile&, size_t) {}, progress);
}

absl::Status BagScan::Add(BagView rows, BagTotals& totals, Visitor visit, Progress progress) const {
  return Run(rows, totals, true, visit, progress);
}

absl::Status BagScan::Visit(BagView rows, BagTotals& totals, Visitor visit,
                            Progress progress) const {
  return Run(rows, totals, false, visit, progress);
}

absl::Status BagScan::ForEachBag(std::span<const BagView> bags,
                                 absl::FunctionRef<void(size_t bag, BagTotals totals)> take,
                                 Progress progress) const {
  return ParallelForMany(bags.size(), [&](size_t bag) {
    BagTotals totals = Start();
    MILSERVE_RETURN_IF_ERROR(Add(bags[bag], totals, progress));
    take(bag, std::move(totals));
    return absl::OkStatus();
  });
}

}  // namespace milserve
