#ifndef MILSERVE_CORE_LEARNERS_SUMMARY_LINEAR_H_
#define MILSERVE_CORE_LEARNERS_SUMMARY_LINEAR_H_

#include <optional>

#include "core/learners/learner.h"

namespace milserve::summary {

enum class Columns { kMeans, kRanges, kNearest, kDensities };

// Ridge regression of the syllabus's response on some columns of a summary. Without a given
// penalty, it averages over those that do about as well out of fold as the best.
LearnerPtr MakeLinearLearner(Columns columns, size_t landmarks, std::optional<double> penalty);

}  // namespace milserve::summary

#endif  // MILSERVE_CORE_LEARNERS_SUMMARY_LINEAR_H_
