#ifndef MILSERVE_CORE_LEARNERS_ROW_PICKER_H_
#define MILSERVE_CORE_LEARNERS_ROW_PICKER_H_

#include <cstdint>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/base/progress.h"
#include "core/base/random.h"
#include "core/kernels/point_set.h"
#include "core/preprocess/preprocessor.h"

namespace milserve {

// Chooses which instances of a large bag to train on. A random sample would often miss
// a rare witness, so it reads every instance, sorts them into clusters, and takes in turn:
// - those that lean furthest, within their cluster, the way that a class does;
// - those that no cluster explains;
// - one from each cluster, beginning with those most typical of one class.
// Every bag is treated alike, whatever its label. Immutable.
class RowPicker {
 public:
  // `labels` holds a class below `classes` for each bag. `preprocessor` must outlive this.
  static absl::StatusOr<RowPicker> Create(std::span<const BagView> bags,
                                          std::span<const uint32_t> labels, size_t classes,
                                          const Preprocessor& preprocessor, Random random,
                                          Progress progress);

  // `count` distinct rows, ascending. The bag has more than that.
  absl::StatusOr<std::vector<uint32_t>> Pick(BagView bag, size_t count, Random random) const;

 private:
  struct Block {
    size_t first;
    Rows rows;
    // For each row, its cluster and the squared distance to the centre of that.
    const uint32_t* clusters;
    const float* distances;
  };

  RowPicker(const Preprocessor& preprocessor, Progress progress)
      : preprocessor_(&preprocessor), progress_(progress) {}
  absl::Status Scan(BagView bag, absl::FunctionRef<void(const Block&)> visit) const;
  absl::Status CompareClasses(std::span<const BagView> bags, std::span<const uint32_t> labels,
                              size_t classes, const Matrix& centres);

  const Preprocessor* preprocessor_;
  Progress progress_;
  PointSet centres_;
  // For each class, how its instances differ from their clusters' centres.
  PointSet directions_;
  // [cluster][class]: the centre's own product with each direction.
  Matrix centre_leanings_;
  // For each cluster, the largest share of it that one class has.
  std::vector<double> purity_;
};

}  // namespace milserve

#endif  // MILSERVE_CORE_LEARNERS_ROW_PICKER_H_
