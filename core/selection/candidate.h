#ifndef MILSERVE_CORE_SELECTION_CANDIDATE_H_
#define MILSERVE_CORE_SELECTION_CANDIDATE_H_

#include <set>
#include <span>
#include <string>
#include <vector>

#include "core/learners/learner.h"
#include "core/preprocess/fit.h"

namespace milserve {

// One way to make a member.
struct Candidate {
  std::string Describe() const { return learner->Describe() + "; " + preprocess.Describe(); }

  PreprocessPlan preprocess;
  LearnerPtr learner;
  v1::Algorithm family;
};

// Adds up the forecasts of candidates on some bags, counting what they share once.
class WorkModel {
 public:
  // `bags` must outlive this.
  WorkModel(std::span<const BagView> bags, size_t folds, size_t outputs);

  // Whether learners see every instance.
  bool complete() const { return size_.complete(); }
  // Seconds on one core that validating the candidate would add; without folds, fitting it.
  double SecondsOf(const Candidate& candidate) const;
  // Counts the candidate in. Returns SecondsOf.
  double Add(const Candidate& candidate);

  size_t outputs() const { return size_.outputs; }
  // Of the candidates so far.
  double seconds() const { return seconds_; }
  double model_floats() const { return model_floats_; }
  size_t Bytes(size_t threads) const;

 private:
  Forecast Foresee(const Candidate& candidate) const;

  std::span<const BagView> bags_;
  FitSize size_;
  std::set<std::string> prepared_;
  double seconds_ = 0;
  double kept_floats_ = 0;
  double model_floats_ = 0;
  std::vector<double> scratch_floats_;
};

// The candidates that a recipe runs, in order, counted into `work`: all that are not optional, and
// then those that fit into its budget.
std::vector<Candidate> Afford(std::span<const Candidate> candidates,
                              const v1::TrainingSettings& settings, WorkModel& work);

}  // namespace milserve

#endif  // MILSERVE_CORE_SELECTION_CANDIDATE_H_
