#ifndef MILSERVE_CORE_LEARNERS_MISBOOST_LEARNER_H_
#define MILSERVE_CORE_LEARNERS_MISBOOST_LEARNER_H_

#include <optional>

#include "core/learners/prototypes/learner.h"

namespace milserve::misboost {

// The defaults are the paper recipe's. settings.proto explains each.
struct Options {
  size_t rounds = 100;
  // Whether validation may stop after fewer.
  bool search_rounds = false;
  size_t starts = 100;
  size_t refined = 3;
  std::optional<double> tolerance = {};
  size_t steps = 10;
  double sharpness = 20;
  // Any but k-means puts half of the starts among likely witnesses.
  Start start = Start::kKMeans;
  uint64_t variant = 0;
  // As in Traits and in ProblemShape.
  bool optional = false;
  bool directed = true;
};

// Multiple instance selection boosting (Akbas, Ghanem and Ahuja): Gentle AdaBoost whose
// rounds each learn a prototype and a vote on the bag's distance to it.
LearnerPtr MakeLearner(const Options& options);

}  // namespace milserve::misboost

#endif  // MILSERVE_CORE_LEARNERS_MISBOOST_LEARNER_H_
