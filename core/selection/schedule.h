#ifndef MILSERVE_CORE_SELECTION_SCHEDULE_H_
#define MILSERVE_CORE_SELECTION_SCHEDULE_H_

#include <span>
#include <vector>

#include "core/selection/training_split.h"

namespace milserve {

// Decides which candidates are validated, and in which order. The default spends its time where it
// pays: the cheap candidates come first; JC2MIL and MIS-Boost then get a short trial, and a budget
// of counted work only if the trial shows promise. Immutable.
class Schedule {
 public:
  // `classes` is 0 for other tasks. `work` has counted nothing yet.
  Schedule(const std::vector<Candidate>& candidates, const v1::TrainingSettings& settings,
           size_t classes, WorkModel work);

  // Seconds on one core that it is likely to take.
  double seconds() const { return seconds_; }
  // Has counted as much as it may run.
  const WorkModel& most() const { return most_; }

  absl::StatusOr<std::vector<Validated>> Run(TrainingSplit& split, const Syllabus& syllabus,
                                             Progress progress) const;

 private:
  class Runner;

  // Those of `wanted` that fit into `seconds`, in order, but at least the first `least`. Counts
  // them into `work`.
  static std::vector<Candidate> Afford(std::span<const Candidate> wanted, size_t least,
                                       double seconds, WorkModel& work);

  WorkModel work_;
  // These always run.
  std::vector<Candidate> first_;
  std::vector<Candidate> later_;
  // Whether the later ones have to earn their turn.
  bool on_trial_ = false;
  bool all_instances_ = false;
  double budget_ = 0;
  // By the clock.
  std::optional<double> time_budget_;
  double seconds_ = 0;
  WorkModel most_;
};

}  // namespace milserve

#endif  // MILSERVE_CORE_SELECTION_SCHEDULE_H_
