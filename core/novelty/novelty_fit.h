// Making a NoveltyScale from bags.
#ifndef MILSERVE_CORE_NOVELTY_NOVELTY_FIT_H_
#define MILSERVE_CORE_NOVELTY_NOVELTY_FIT_H_

#include <optional>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "core/bags/data_set.h"
#include "core/base/progress.h"
#include "milserve/v1/novelty.pb.h"

namespace milserve {

// Something that the model is there to find: a bag of the data set, or one instance of it.
struct Sought {
  uint32_t bag;
  std::optional<size_t> row = {};
};

// From two or more `bags`, of which it reads a sample. A bag may move toward the mean of each list
// of `sought`, of which there are at most 32, and be no more unusual for it.
absl::StatusOr<v1::NoveltyScale> FitNoveltyScale(const DataSet& data,
                                                 std::span<const uint32_t> bags,
                                                 std::span<const std::vector<Sought>> sought,
                                                 Progress progress = {});

// Moves a scale to the bags of another site, as far as they show that it differs.
absl::Status MoveNoveltyScale(const DataSet& data, std::span<const uint32_t> bags,
                              v1::NoveltyScale& scale, Progress progress = {});

}  // namespace milserve

#endif  // MILSERVE_CORE_NOVELTY_NOVELTY_FIT_H_
