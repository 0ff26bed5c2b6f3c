#include "core/populations/catalogue.h"

#include <algorithm>
#include <array>

#include "core/base/parallel.h"
#include "core/base/status.h"
#include "core/populations/clusters.h"

namespace milserve::populations {

std::vector<uint32_t> Catalogue::Select(const std::optional<Cut>& cut, Rows rows) {
  std::vector<uint32_t> chosen;
  for (uint32_t row = 0; row < rows.rows; ++row) {
    if (!cut || cut->Holds(rows.Row(row))) chosen.push_back(row);
  }
  return chosen;
}

absl::StatusOr<Catalogue> Catalogue::Create(const Matrix& sample, size_t paired_axes, Random random,
                                            Progress progress) {
  constexpr std::array<double, kLevels> kQuantiles = {0.5, 0.75, 0.9, 0.97, 0.99, 0.997};
  constexpr size_t kClusteredRows = 2000;
  constexpr size_t kLeastClusterRows = 10;
  Catalogue catalogue;
  catalogue.paired_axes_ = std::min(paired_axes, sample.columns());
  catalogue.thresholds_ = Matrix(sample.columns(), kLevels);
  std::vector<Partition>& partitions = catalogue.partitions_ = {Partition{std::nullopt}};
  std::vector<std::vector<size_t>> grains = {{10, 30, 100}};
  std::vector<float> column(sample.rows());
  for (size_t axis = 0; axis < sample.columns(); ++axis) {
    for (size_t row = 0; row < column.size(); ++row) column[row] = sample.Row(row)[axis];
    std::ranges::sort(column);
    const auto at = [&](double share) {
      return column[static_cast<size_t>(share * column.size())];
    };
    std::ranges::transform(kQuantiles, catalogue.thresholds_.Row(axis), at);
    const auto add = [&](double share, std::vector<size_t> sizes) {
      partitions.push_back({Cut{axis, at(share), share > 0.5}});
      grains.push_back(std::move(sizes));
    };
    add(0.03, {1});
    add(0.1, {1, 3});
    add(0.8, {1, 3, 6, 12});
    add(0.9, {1, 2, 4, 8, 16});
    add(0.97, {1, 2, 4, 8, 16});
    add(0.99, {1, 2, 4, 8, 16});
    add(0.997, {1});
  }
  MILSERVE_RETURN_IF_ERROR(ParallelFor(partitions.size(), [&](size_t i) {
    Random own = random.Fork(i);
    const std::vector<uint32_t> inside = Select(partitions[i].cut, sample.view());
    std::vector<uint32_t> drawn =
        own.Sample(inside.size(), i == 0 ? 10 * kClusteredRows : kClusteredRows);
    for (uint32_t& row : drawn) row = inside[row];
    const Matrix rows = sample.Take(drawn);
    for (const size_t grain : grains[i]) {
      if (rows.rows() < (grain == 1 ? 1 : grain * kLeastClusterRows)) break;
      partitions[i].grains.push_back(RoughCentres(rows, grain, own.Fork(grain)));
    }
    return progress.Check();
  }));
  std::erase_if(partitions, [](const Partition& one) { return one.grains.empty(); });
  for (Partition& partition : partitions) {
    partition.first = catalogue.clusters_;
    for (const PointSet& grain : partition.grains) catalogue.clusters_ += grain.size();
  }
  return catalogue;
}

void Catalogue::Count(Rows rows, std::span<float> counts) const {
  for (const Partition& partition : partitions_) {
    const Matrix inside = Matrix::Take(rows, Select(partition.cut, rows));
    size_t first = partition.first;
    for (const PointSet& grain : partition.grains) {
      for (const uint32_t cluster : NearestCentres(inside.view(), grain)) ++counts[first + cluster];
      first += grain.size();
    }
  }
  CountPairs(rows, counts.subspan(clusters_));
}

void Catalogue::CountPairs(Rows rows, std::span<float> counts) const {
  constexpr size_t kFirstTail = kLevels - kPairLevels;
  // For each cut, whether the row lies above it, and whether it does not.
  std::vector<float> sides(2 * cuts());
  for (size_t row = 0; row < rows.rows; ++row) {
    const float* const values = rows.Row(row);
    for (size_t cut = 0; cut < cuts(); ++cut) {
      const size_t axis = cut / kPairLevels;
      const bool above = values[axis] > thresholds_.Row(axis)[cut % kPairLevels];
      sides[2 * cut] = above;
      sides[2 * cut + 1] = !above;
    }
    for (size_t tail = 0; tail < tails(); ++tail) {
      const size_t axis = tail / kPairLevels;
      if (values[axis] <= thresholds_.Row(axis)[kFirstTail + tail % kPairLevels]) continue;
      float* const own = &counts[tail * sides.size()];
      std::ranges::transform(sides, std::span(own, sides.size()), own, std::plus());
    }
  }
}

std::vector<uint32_t> Catalogue::Members(size_t candidate, Rows rows) const {
  if (candidate >= clusters_) {
    const size_t pair = (candidate - clusters_) / 2;
    const auto cut_at = [&](size_t number, size_t first_level, bool above) {
      const size_t axis = number / kPairLevels;
      return Cut{axis, thresholds_.Row(axis)[first_level + number % kPairLevels], above};
    };
    std::vector<uint32_t> members =
        Select(cut_at(pair / cuts(), kLevels - kPairLevels, true), rows);
    const Cut second = cut_at(pair % cuts(), 0, (candidate - clusters_) % 2 == 0);
    std::erase_if(members, [&](uint32_t row) { return !second.Holds(rows.Row(row)); });
    return members;
  }
  const Partition& partition =
      *(std::ranges::upper_bound(partitions_, candidate, {}, &Partition::first) - 1);
  size_t cluster = candidate - partition.first;
  auto grain = partition.grains.begin();
  while (cluster >= grain->size()) cluster -= (grain++)->size();
  const std::vector<uint32_t> inside = Select(partition.cut, rows);
  const std::vector<uint32_t> nearest =
      partition.cut ? NearestCentres(Matrix::Take(rows, inside).view(), *grain)
                    : NearestCentres(rows, *grain);
  std::vector<uint32_t> members;
  for (size_t i = 0; i < inside.size(); ++i) {
    if (nearest[i] == cluster) members.push_back(inside[i]);
  }
  return members;
}

}  // namespace milserve::populations
