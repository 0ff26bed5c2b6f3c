#ifndef MILSERVE_CORE_LEARNERS_SCALED_BAGS_H_
#define MILSERVE_CORE_LEARNERS_SCALED_BAGS_H_

#include <cstdint>
#include <span>
#include <vector>

#include "core/kernels/matrix.h"

namespace milserve {

// Consecutive bags whose rows fit in the cache together.
struct BagBlock {
  size_t first_bag;
  size_t first_row;
  // Counted from `first_row`, with the end of the last bag.
  std::vector<uint32_t> starts;

  size_t bags() const { return starts.size() - 1; }
  size_t rows() const { return starts.back(); }
};

// Preprocessed training instances in memory: all of them, or a working set. Immutable.
class ScaledBags {
 public:
  // Bag i is the rows from starts[i] to starts[i + 1], and had sizes[i] instances before
  // any were left out.
  ScaledBags(Matrix rows, std::vector<uint32_t> starts, std::vector<size_t> sizes);

  size_t size() const { return starts_.size() - 1; }
  const Matrix& rows() const { return rows_; }
  const float* norms() const { return norms_.data(); }
  std::span<const uint32_t> starts() const { return starts_; }
  const float* log_sizes() const { return log_sizes_.data(); }
  const std::vector<BagBlock>& blocks() const { return blocks_; }
  Rows RowsOf(const BagBlock& block) const {
    return rows_.view().Slice(block.first_row, block.rows());
  }
  // As many rows again, which a pass over the blocks reads next.
  absl::string_view After(const BagBlock& block) const {
    return rows_.view().Bytes(block.first_row + block.rows(), block.rows());
  }
  // Whether no instance was left out.
  bool complete() const { return complete_; }
  // The mean squared length of an instance, and the root of its share for one column.
  double total_variance() const { return total_variance_; }
  double unit() const;

  // out[bag][k] = the distance from the bag's nearest instance to point k.
  Matrix DistancesTo(Rows points) const;

  // For each bag, the `count` rows nearest to a padded point, or all that it has. Ascending.
  std::vector<uint32_t> NearestRows(const float* point, size_t count) const;
  // The same bags with only the given rows, which ascend and leave no bag empty.
  ScaledBags Subset(std::span<const uint32_t> rows) const;
  // A copy of the given bags, in that order.
  ScaledBags Take(std::span<const uint32_t> bags) const;

 private:
  Matrix rows_;
  std::vector<uint32_t> starts_;
  std::vector<size_t> sizes_;
  std::vector<float> norms_;
  std::vector<float> log_sizes_;
  std::vector<BagBlock> blocks_;
  bool complete_ = true;
  double total_variance_;
};

}  // namespace milserve

#endif  // MILSERVE_CORE_LEARNERS_SCALED_BAGS_H_
