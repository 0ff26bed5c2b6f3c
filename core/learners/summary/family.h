// Linear models and randomized trees on what a bag reduces to without its label: the means and
// extremes of its features, or its distances and densities at fixed landmarks.
#ifndef MILSERVE_CORE_LEARNERS_SUMMARY_FAMILY_H_
#define MILSERVE_CORE_LEARNERS_SUMMARY_FAMILY_H_

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "core/learners/learner.h"

namespace milserve::summary {

// What the recipe tries, with given values held fixed. InvalidArgument for a setting out of range.
absl::StatusOr<std::vector<LearnerPtr>> Learners(const v1::TrainingSettings& settings,
                                                 ProblemShape shape);

// InvalidArgument unless the members are well formed.
absl::StatusOr<ScorerPtr> LoadScorer(const Preprocessor& preprocessor,
                                     std::span<const Member* const> members);

// A linear model of the bags' means, and nothing else.
LearnerPtr BaselineLearner();

}  // namespace milserve::summary

#endif  // MILSERVE_CORE_LEARNERS_SUMMARY_FAMILY_H_
