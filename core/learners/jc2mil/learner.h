#ifndef MILSERVE_CORE_LEARNERS_JC2MIL_LEARNER_H_
#define MILSERVE_CORE_LEARNERS_JC2MIL_LEARNER_H_

#include <optional>

#include "core/learners/prototypes/learner.h"

namespace milserve::jc2mil {

// The defaults are the paper's. settings.proto explains each.
struct Options {
  size_t concepts = 20;
  double width = 1;
  // Overrides `width`.
  std::optional<double> gamma = {};
  size_t rounds = 20;
  size_t steps = 5;
  double power = 15;
  double ridge = 1e-5;
  size_t restarts = 10;
  Start start = Start::kKMeans;
  uint64_t variant = 0;
  // As in Traits and in ProblemShape.
  bool optional = false;
  bool directed = true;
};

// Joint clustering and classification (Sikka, Giri and Bartlett, 2015): alternates between
// a logistic regression on the concepts' similarities and moving the concepts.
LearnerPtr MakeLearner(const Options& options);

}  // namespace milserve::jc2mil

#endif  // MILSERVE_CORE_LEARNERS_JC2MIL_LEARNER_H_
