#include "core/selection/recipe.h"
namespace milserve {
absl::StatusOr<std::vector<ScorePlan>> Blend(const Validation& validation, Progress) {
  return ChooseBest(validation);
}
}  // namespace milserve
