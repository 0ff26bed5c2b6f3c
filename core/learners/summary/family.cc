#include "core/learners/summary/family.h"

#include "core/learners/summary/linear.h"
#include "core/learners/summary/trees.h"

namespace milserve::summary {

absl::StatusOr<std::vector<LearnerPtr>> Learners(const v1::TrainingSettings& settings,
                                                 ProblemShape shape) {
  const v1::SummarySettings& given = settings.summary();
  MILSERVE_CHECK_SETTING(given, landmarks, 0, kMaxMemberPoints);
  MILSERVE_CHECK_SETTING(given, trees, 0, 1000);
  MILSERVE_CHECK_SETTING(given, penalty, 1e-6, 1e3);
  constexpr size_t kTrees = 40;
  // Landmarks of few features cost little.
  const size_t usual_landmarks = shape.features <= 64 && !shape.large() ? 512 : 256;
  const size_t landmarks = given.has_landmarks() ? given.landmarks() : usual_landmarks;
  const size_t trees = given.has_trees() ? given.trees() : kTrees;
  const auto penalty = given.has_penalty() ? std::optional(given.penalty()) : std::nullopt;
  std::vector<LearnerPtr> learners = {MakeLinearLearner(Columns::kMeans, 0, penalty),
                                      MakeLinearLearner(Columns::kRanges, 0, penalty)};
  if (trees > 0) learners.push_back(MakeTreeLearner(trees, 0));
  if (landmarks == 0) return learners;
  learners.push_back(MakeLinearLearner(Columns::kNearest, landmarks, penalty));
  learners.push_back(MakeLinearLearner(Columns::kDensities, landmarks, penalty));
  if (trees > 0) learners.push_back(MakeTreeLearner(trees, landmarks));
  return learners;
}

LearnerPtr BaselineLearner() { return MakeLinearLearner(Columns::kMeans, 0, std::nullopt); }

}  // namespace milserve::summary
