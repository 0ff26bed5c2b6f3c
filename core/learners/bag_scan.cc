#include "core/learners/bag_scan.h"

#include <algorithm>
#include <array>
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

absl::Status BagScan::AddChunk(Several scans, BagView rows, size_t rows_before,
                               std::span<BagTotals> parts, Visitor visit, Progress progress) {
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
    const BagView upcoming = rows.Rows(next, std::min(tile_rows, rows.rows() - next));
    for (size_t index = 0; index < scans.size(); ++index) {
      const BagScan& scan = *scans[index];
      BagTotals& part = parts[index];
      const MutableRows scaled = Reuse(scaled_buffer, count, scan.preprocessor_->applied_width());
      MILSERVE_ASSIGN_OR_RETURN(
          const size_t filled,
          scan.preprocessor_->Apply(rows.Rows(first, count), rows_before + first, scaled, norms,
                                    radii, upcoming.bytes()));
      part.rows += count;
      part.imputed += filled;
      for (size_t row = 0; row < count; ++row) part.radius += std::sqrt(radii[row]);
      for (size_t i = 0; i < scan.size(); ++i) {
        const Scorer& scorer = scan.scorer(i);
        const MutableRows table = Reuse(table_buffer, count, scorer.columns());
        scorer.Project(scaled, norms, table, upcoming.bytes());
        const Tile tile{scaled, norms, table};
        if (!part.states.empty()) scorer.Add(tile, part.states[i]);
        visit(index, i, tile, first);
      }
    }
  }
  return absl::OkStatus();
}

void BagScan::Merge(BagTotals& totals, BagTotals later) const {
  if (totals.rows == 0) totals.states.swap(later.states);
  for (size_t i = 0; i < later.states.size(); ++i)
    scorer(i).Merge(totals.states[i], later.states[i]);
  totals.rows += later.rows;
  totals.radius += later.radius;
  totals.imputed += later.imputed;
}

absl::Status BagScan::Add(Several scans, BagView rows, std::span<BagTotals> totals, Visitor visit,
                          Progress progress) {
  if (scans.empty() || rows.rows() == 0) return absl::OkStatus();
  size_t work_per_row = 0;
  for (const BagScan* scan : scans) work_per_row += scan->work_per_row();
  const size_t chunk_rows = ChunkRows(rows.rows(), work_per_row);
  const size_t chunks = (rows.rows() + chunk_rows - 1) / chunk_rows;
  const size_t rows_before = totals.front().rows;
  const bool reduces = !totals.front().states.empty();
  // [chunk][scan].
  std::vector<BagTotals> parts(chunks * scans.size());
  MILSERVE_RETURN_IF_ERROR(ParallelFor(chunks, [&](size_t chunk) {
    const size_t start = chunk * chunk_rows;
    const std::span own = std::span(parts).subspan(chunk * scans.size(), scans.size());
    // Later chunks start afresh, which keeps their sums of floats short.
    for (size_t i = 0; reduces && i < scans.size(); ++i) {
      own[i].states =
          rows_before + start == 0 ? std::move(totals[i].states) : scans[i]->Start().states;
    }
    return AddChunk(
        scans, rows.Rows(start, std::min(chunk_rows, rows.rows() - start)), rows_before + start,
        own,
        [&](size_t scan, size_t scorer, const Tile& tile, size_t first) {
          visit(scan, scorer, tile, start + first);
        },
        progress);
  }));
  for (size_t i = 0; i < parts.size(); ++i) {
    scans[i % scans.size()]->Merge(totals[i % scans.size()], std::move(parts[i]));
  }
  return absl::OkStatus();
}

absl::Status BagScan::Add(Several scans, BagView rows, std::span<BagTotals> totals,
                          Progress progress) {
  return Add(scans, rows, totals, [](size_t, size_t, const Tile&, size_t) {}, progress);
}

absl::Status BagScan::ForEachBag(std::span<const BagView> bags,
                                 absl::FunctionRef<void(size_t bag, BagTotals totals)> take,
                                 Progress progress) const {
  return ParallelForMany(bags.size(), [&](size_t bag) {
    BagTotals totals = Start();
    MILSERVE_RETURN_IF_ERROR(Add(std::array{this}, bags[bag], {&totals, 1}, progress));
    take(bag, std::move(totals));
    return absl::OkStatus();
  });
}

}  // namespace milserve
