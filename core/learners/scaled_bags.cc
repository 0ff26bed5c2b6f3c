#include "core/learners/scaled_bags.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/kernels/distances.h"
#include "core/kernels/training.h"
#include "core/learners/ranks.h"

namespace milserve {

ScaledBags::ScaledBags(Matrix rows, std::vector<uint32_t> starts, std::vector<size_t> sizes)
    : rows_(std::move(rows)),
      starts_(std::move(starts)),
      sizes_(std::move(sizes)),
      norms_(rows_.rows()) {
  constexpr size_t kBlockRows = 120;
  SquaredNorms(rows_.view(), norms_.data());
  total_variance_ =
      std::max(std::accumulate(norms_.begin(), norms_.end(), 0.0) / norms_.size(), 1e-12);
  for (size_t bag = 0; bag < size(); ++bag) {
    log_sizes_.push_back(std::log(sizes_[bag]));
    complete_ &= starts_[bag + 1] - starts_[bag] == sizes_[bag];
    if (blocks_.empty() || blocks_.back().rows() >= kBlockRows) {
      blocks_.push_back({bag, starts_[bag], {0}});
    }
    blocks_.back().starts.push_back(starts_[bag + 1] - blocks_.back().first_row);
  }
}

double ScaledBags::unit() const { return std::sqrt(total_variance_ / rows_.columns()); }

Matrix ScaledBags::DistancesTo(Rows points) const {
  const PointSet set(points);
  Matrix out(size(), points.rows);
  Floats buffer;
  for (const BagBlock& block : blocks_) {
    const MutableRows table = Reuse(buffer, block.rows(), points.rows);
    SquaredDistances(RowsOf(block), &norms_[block.first_row], set, table, After(block));
    BagDistances(table, block.starts, out.mutable_view().Slice(block.first_bag, block.bags()));
  }
  return out;
}

std::vector<uint32_t> ScaledBags::NearestRows(const float* point, size_t count) const {
  std::vector<float> distances(rows_.rows());
  SquaredDistancesToPoint(rows_.view(), norms(), point, distances.data());
  std::vector<uint32_t> nearest(std::min(rows_.rows(), size() * count) + 1);
  size_t found = 0;
  const auto key = [&](uint32_t row) { return DistanceKey(distances[row], row); };
  std::vector<uint64_t> keys;
  for (size_t bag = 0; bag < size(); ++bag) {
    keys.clear();
    for (uint32_t row = starts_[bag]; row < starts_[bag + 1]; ++row) keys.push_back(key(row));
    const auto last = keys.begin() + std::min(count, keys.size()) - 1;
    std::ranges::nth_element(keys, last);
    for (uint32_t row = starts_[bag]; row < starts_[bag + 1]; ++row) {
      nearest[found] = row;
      found += key(row) <= *last;
    }
  }
  nearest.resize(found);
  return nearest;
}

ScaledBags ScaledBags::Subset(std::span<const uint32_t> rows) const {
  std::vector<uint32_t> starts;
  starts.reserve(starts_.size());
  uint32_t position = 0;
  for (const uint32_t start : starts_) {
    while (position < rows.size() && rows[position] < start) ++position;
    starts.push_back(position);
  }
  return {rows_.Take(rows), std::move(starts), sizes_};
}

ScaledBags ScaledBags::Take(std::span<const uint32_t> bags) const {
  std::vector<uint32_t> rows;
  std::vector<uint32_t> starts = {0};
  std::vector<size_t> sizes;
  for (const uint32_t bag : bags) {
    for (uint32_t row = starts_[bag]; row < starts_[bag + 1]; ++row) rows.push_back(row);
    starts.push_back(rows.size());
    sizes.push_back(sizes_[bag]);
  }
  return {rows_.Take(rows), std::move(starts), std::move(sizes)};
}

}  // namespace milserve
