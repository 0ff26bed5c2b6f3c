// What a recipe makes of the candidates' out-of-fold scores.
#ifndef MILSERVE_CORE_SELECTION_RECIPE_H_
#define MILSERVE_CORE_SELECTION_RECIPE_H_

#include <optional>
#include <span>
#include <vector>

#include "core/selection/split_fit.h"
#include "milserve/v1/model.pb.h"

namespace milserve {

// How one score of the model is to be built.
struct ScorePlan {
  struct Part {
    // The position of the candidate among those that were validated.
    size_t candidate;
    // The candidate's learner, or a shorter form of it.
    LearnerPtr learner;
    double weight;
    // Its share of the score, for the card.
    double share;
    // If it differs from `weight`.
    std::optional<double> instance_weight = {};
  };

  std::vector<Part> parts;
  double slope = 1;
  double intercept = 0;
  // The finished score of each training bag, out of fold. Empty if nothing was validated.
  std::vector<double> out_of_fold = {};
};

// What is known of the training bags once the candidates have been validated.
struct Validation {
  const Classes& classes;
  std::span<const uint32_t> bags;
  const std::vector<Candidate>& candidates;
  const OutOfFold& scores;
};

// The papers' way: for each score, the one candidate and stage that classifies best.
std::vector<ScorePlan> ChooseBest(const Validation& validation);

// The tuned way: a calibrated mix of all candidates that are not clearly worse than the best.
absl::StatusOr<std::vector<ScorePlan>> Blend(const Validation& validation, Progress progress);

}  // namespace milserve

#endif  // MILSERVE_CORE_SELECTION_RECIPE_H_
