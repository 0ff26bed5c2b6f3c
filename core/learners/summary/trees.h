#ifndef MILSERVE_CORE_LEARNERS_SUMMARY_TREES_H_
#define MILSERVE_CORE_LEARNERS_SUMMARY_TREES_H_

#include "core/learners/learner.h"

namespace milserve::summary {

// Extremely randomized trees (Geurts, Ernst and Wehenkel, 2006) on all columns of a summary. All
// outputs share each tree.
LearnerPtr MakeTreeLearner(size_t trees_per_fold, size_t landmarks);

}  // namespace milserve::summary

#endif  // MILSERVE_CORE_LEARNERS_SUMMARY_TREES_H_
