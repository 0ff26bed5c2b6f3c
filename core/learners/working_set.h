// The instances that a learner sees: all of them, unless they would not fit in memory.
#ifndef MILSERVE_CORE_LEARNERS_WORKING_SET_H_
#define MILSERVE_CORE_LEARNERS_WORKING_SET_H_

#include <cstdint>
#include <span>

#include "absl/status/statusor.h"
#include "core/base/progress.h"
#include "core/base/random.h"
#include "core/learners/scaled_bags.h"
#include "core/preprocess/preprocessor.h"

namespace milserve {

struct WorkingSetSize {
  // For rows of `width` features. Small bags stay whole, and the large ones share the rest.
  static WorkingSetSize Of(std::span<const BagView> bags, size_t width);

  size_t rows_per_bag;
  size_t rows;
  bool complete;
};

// Preprocesses at most `rows_per_bag` instances of each bag; see RowPicker for which.
// `labels` holds a class below `classes` for each bag.
absl::StatusOr<ScaledBags> MakeWorkingSet(std::span<const BagView> bags,
                                          std::span<const uint32_t> labels, size_t classes,
                                          const Preprocessor& preprocessor, size_t rows_per_bag,
                                          Random random, Progress progress = {});

}  // namespace milserve

#endif  // MILSERVE_CORE_LEARNERS_WORKING_SET_H_
