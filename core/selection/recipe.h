// What a recipe makes of the candidates' out-of-fold scores.
#ifndef MILSERVE_CORE_SELECTION_RECIPE_H_
#define MILSERVE_CORE_SELECTION_RECIPE_H_

#include <optional>
#include <span>
#include <vector>

#include "core/selection/calibration.h"
#include "core/selection/training_split.h"

namespace milserve {

// How one score of the model is to be built.
struct ScorePlan {
  struct Part {
    const Validated* source;
    // To fit anew on all bags: the candidate's learner, or a shorter form of it. Null keeps the
    // members of its trial.
    LearnerPtr learner = {};
    // Before calibration.
    double weight = 1;
    // If it differs from `weight`.
    std::optional<double> instance_weight = {};
    // As in v1::MemberData.
    double far_weight = 0;
    // Its shares of the two kinds of score, for the card.
    double share = 1;
    double instance_share = 1;
  };

  // The part of that candidate, which is added without any weight if there is none.
  Part& PartOf(const Validated& source);

  std::vector<Part> parts = {};
  // Its `fitted` are out of fold, and empty if nothing was validated.
  Calibration calibration = {};
  // What is known of the score beside its members and their calibration.
  v1::ClassScore facts = {};
  // As in v1::ModelCard.
  std::optional<v1::ScoreRange> instance_range = {};
  // Whether the witnesses were found to lower the score.
  bool witnesses_lower = false;
  bool flags_any_size = false;
};

// What a recipe decides from.
struct Findings {
  const Targets& targets;
  std::span<const uint32_t> bags;
  const Syllabus& syllabus;
  const Calibrator& calibrator;
  std::span<const Validated> candidates;
};

// The papers' validation, in which each inner fold begins again from the scaling. `syllabus` has
// the folds of `bags`, and the candidates have one preprocessing.
absl::StatusOr<std::vector<Validated>> ValidateFromScratch(const DataSet& data,
                                                           const Targets& targets,
                                                           std::span<const uint32_t> bags,
                                                           const Syllabus& syllabus,
                                                           std::span<const Candidate> candidates,
                                                           Random random, Progress progress);

// The papers' way: for each score, the one candidate and stage that classifies best.
std::vector<ScorePlan> ChooseBest(const Findings& findings);

// The tuned way: a calibrated mix of candidates; see Stack. With no candidates, that leaves the
// covariates alone.
absl::StatusOr<std::vector<ScorePlan>> Blend(const Findings& findings, Progress progress);

// Gives the plans a second mix for the scores of single instances, with the kind of evidence that
// they show and the cut-offs for flags.
absl::Status BlendInstances(const Findings& findings, const TrainingSplit& split,
                            std::vector<ScorePlan>& plans, Progress progress);

// Then gives them a third for bags of other sizes, from the candidates whose scores mean the same
// at any size, if those do about as well.
absl::Status BlendFar(const Findings& findings, std::vector<ScorePlan>& plans, Progress progress);

}  // namespace milserve

#endif  // MILSERVE_CORE_SELECTION_RECIPE_H_
