#ifndef MILSERVE_CORE_SELECTION_TRAINING_SPLIT_H_
#define MILSERVE_CORE_SELECTION_TRAINING_SPLIT_H_

#include <deque>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "core/bags/data_set.h"
#include "core/selection/candidate.h"

namespace milserve {

// What a candidate, or a mix of some, made of the bags that it was not trained on. Each list has
// an entry for each training bag.
struct HeldOutScores {
  std::vector<double> scores = {};
  // Those of the shorter members, and then `scores` again; empty unless the paper recipe searches
  // them.
  std::vector<std::vector<double>> stages = {};
  // Of the bag's instance scores, if they were measured: the mean, and both ends.
  struct End {
    // The highest or the lowest, and Tail::step there.
    std::vector<double> extremes = {};
    std::vector<double> steps = {};
  };
  std::vector<double> means = {};
  End high = {};
  End low = {};

  const End& end(bool lower) const { return lower ? low : high; }
};

struct Validated {
  Candidate candidate;
  Trial trial = {};
  // For each output; empty if there were no folds.
  std::vector<HeldOutScores> held_out = {};
};

// One output of a candidate, as part of a mix.
struct Ingredient {
  const Validated* source;
  size_t output;
  double weight;
};
using Mix = std::vector<Ingredient>;

// Runs candidates on the bags of one training split, and keeps what they can share. For one thread,
// though it uses the caller's ThreadPool.
class TrainingSplit {
 public:
  TrainingSplit(const DataSet& data, const Targets& targets, std::span<const uint32_t> bags,
                Random random);

  // Leaves out those whose scaling makes nearly the same of these bags as that of the first.
  absl::StatusOr<std::vector<Candidate>> WithoutTwins(std::vector<Candidate> candidates,
                                                      Progress progress);

  // Runs the candidates in order, and starts none that would likely end after `seconds` by the
  // clock. Instances are measured where the learner marks any. With `instances`, all are if none
  // does.
  absl::StatusOr<std::vector<Validated>> Validate(std::span<const Candidate> candidates,
                                                  const Syllabus& syllabus, bool instances,
                                                  std::optional<double> seconds, Progress progress);
  // Scores each bag, and its instances, with the members of the fold that held it out.
  absl::StatusOr<std::vector<HeldOutScores>> ScoreHeldOut(std::span<const Mix> mixes,
                                                          const Syllabus& syllabus,
                                                          Progress progress) const;

  // Validate does this for its candidates. `progress` has a share for each.
  absl::Status Prepare(std::span<const Candidate> candidates, const Syllabus& syllabus,
                       std::span<const Progress> progress);
  const Workspace& workspace(const PreprocessPlan& plan) const {
    return workspaces_[IndexOf(plan)];
  }
  std::span<const BagView> views() const { return views_; }

 private:
  size_t IndexOf(const PreprocessPlan& plan) const;
  absl::Status AddWorkspaces(std::span<const PreprocessPlan> plans, Progress progress);
  absl::Status ScoreAlone(std::span<Validated> candidates, const Syllabus& syllabus, bool instances,
                          Progress progress) const;

  std::vector<BagView> views_;
  std::vector<uint32_t> strata_;
  size_t stratum_count_;
  Random random_;
  std::map<Outliers, ColumnMoments> moments_;
  std::vector<PreprocessPlan> plans_;
  std::deque<Workspace> workspaces_;
};

}  // namespace milserve

#endif  // MILSERVE_CORE_SELECTION_TRAINING_SPLIT_H_
