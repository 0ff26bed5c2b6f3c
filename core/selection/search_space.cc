#include "core/selection/search_space.h"

#include <algorithm>

#include "core/bags/limits.h"
#include "core/model/algorithms.h"

namespace milserve {
namespace {

absl::Status Check(const v1::TrainingSettings& given, size_t features, size_t classes) {
  if (!v1::Algorithm_IsValid(given.algorithm()) || !v1::Recipe_IsValid(given.recipe()) ||
      !v1::Scaling_IsValid(given.scaling())) {
    return Invalid("the algorithm, recipe or scaling is unknown to this version of milserve");
  }
  if (given.clip() != 0) MILSERVE_CHECK_SETTING(given, clip, 1e-3, kMaxMagnitude);
  MILSERVE_CHECK_SETTING(given, pca, 0, std::min(features, kMaxComponents));
  MILSERVE_CHECK_SETTING(given, inner_folds, 2, 20);
  MILSERVE_CHECK_SETTING(given, threshold, 0, 1);
  MILSERVE_CHECK_SETTING(given, target_sensitivity, 0.01, 1);
  MILSERVE_CHECK_SETTING(given, time_budget_seconds, 0.001, 1e7);
  if (given.has_threshold() && given.has_target_sensitivity()) {
    return Invalid("give a threshold or a target sensitivity, not both");
  }
  if (classes > 2 && (given.has_threshold() || given.has_target_sensitivity())) {
    return Invalid("a threshold needs two classes, but the bags have ", classes);
  }
  if (given.recipe() == v1::RECIPE_PAPER &&
      (given.has_target_sensitivity() || given.has_time_budget_seconds())) {
    return Invalid("a target sensitivity or a time budget needs the tuned recipe");
  }
  return absl::OkStatus();
}

std::vector<PreprocessPlan> Plans(const v1::TrainingSettings& given) {
  constexpr float kTunedClip = 3;
  const bool tuned = given.recipe() == v1::RECIPE_TUNED;
  std::vector<v1::Scaling> scalings = {given.scaling()};
  if (given.scaling() == v1::SCALING_UNSPECIFIED) {
    scalings = tuned ? std::vector{v1::SCALING_COSINE, v1::SCALING_ZSCORE}
                     : std::vector{v1::SCALING_ZSCORE};
  }
  std::vector<PreprocessPlan> plans;
  for (const v1::Scaling scaling : scalings) {
    const float usual_clip = tuned && scaling == v1::SCALING_ZSCORE ? kTunedClip : 0;
    plans.push_back(
        {scaling, given.has_clip() ? static_cast<float>(given.clip()) : usual_clip, given.pca()});
  }
  return plans;
}

absl::StatusOr<std::vector<const Algorithm*>> AlgorithmsInUse(const v1::TrainingSettings& given) {
  std::vector<const Algorithm*> used(Algorithms().begin(), Algorithms().end());
  const auto is_configured = [&](const Algorithm* algorithm) {
    return algorithm->is_configured(given);
  };
  if (given.algorithm() != v1::ALGORITHM_AUTO) {
    std::erase_if(used,
                  [&](const Algorithm* algorithm) { return algorithm->id != given.algorithm(); });
  } else if (given.recipe() == v1::RECIPE_PAPER) {
    const auto configured = std::ranges::find_if(used, is_configured);
    used = {configured == used.end() ? used.front() : *configured};
  }
  if (std::ranges::count_if(used, is_configured) <
      std::ranges::count_if(Algorithms(), is_configured)) {
    return Invalid(
        "settings were given for an algorithm that is not in use; drop them or change the "
        "algorithm");
  }
  return used;
}

}  // namespace

absl::StatusOr<std::vector<Candidate>> ListCandidates(const v1::TrainingSettings& settings,
                                                      size_t features, size_t classes) {
  MILSERVE_RETURN_IF_ERROR(Check(settings, features, classes));
  MILSERVE_ASSIGN_OR_RETURN(const std::vector<const Algorithm*> algorithms,
                            AlgorithmsInUse(settings));
  // Ordered by how far down its algorithm's list each learner is, so that any prefix mixes all.
  std::vector<std::pair<double, LearnerPtr>> ordered;
  for (const Algorithm* algorithm : algorithms) {
    MILSERVE_ASSIGN_OR_RETURN(const std::vector<LearnerPtr> learners,
                              algorithm->learners(settings));
    for (size_t i = 0; i < learners.size(); ++i)
      ordered.emplace_back(1.0 * i / learners.size(), learners[i]);
  }
  std::ranges::stable_sort(ordered, {}, &std::pair<double, LearnerPtr>::first);
  std::vector<Candidate> candidates;
  for (const auto& [position, learner] : ordered) {
    for (const PreprocessPlan& plan : Plans(settings)) candidates.push_back({plan, learner});
  }
  return candidates;
}

}  // namespace milserve
