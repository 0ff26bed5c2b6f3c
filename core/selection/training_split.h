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
  // The highest and the lowest instance score; empty if they were not measured.
  std::vector<double> highs = {};
  std::vector<double> lows = {};
};

// Work that a candidate adds to each instance of a prediction. Equal ones are paid once.
struct ServingCost {
  bool operator==(const ServingCost&) const = default;

  const Preprocessor* preprocessor;
  // A summary or a learner; null for the preprocessing itself.
  const void* owner;
  // In multiplications.
  size_t work;
};

struct Validated {
  // Syllabus::Merit of the out-of-fold scores. Each of those is from one fold's member, and the
  // mean of all folds' members does better than that, which is allowed for.
  double Merit(const Syllabus& syllabus, size_t output) const;

  Candidate candidate;
  Trial trial = {};
  // For each output; empty if there were no folds.
  std::vector<HeldOutScores> held_out = {};
  std::vector<ServingCost> costs = {};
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

  // `progress` has a share for each candidate. Instances are measured where the learner localizes,
  // or with `all_instances`.
  absl::StatusOr<std::vector<Validated>> Validate(std::span<const Candidate> candidates,
                                                  const Syllabus& syllabus, bool all_instances,
                                                  std::span<const Progress> progress);
  // Scores each bag, and its instances, with the members of the fold that held it out.
  absl::StatusOr<std::vector<HeldOutScores>> ScoreHeldOut(std::span<const Mix> mixes,
                                                          const Syllabus& syllabus,
                                                          Progress progress) const;

  // Validate does this for its candidates.
  absl::Status Prepare(std::span<const Candidate> candidates, const Syllabus& syllabus,
                       Progress progress);
  const Workspace& workspace(const PreprocessPlan& plan) const {
    return workspaces_[IndexOf(plan)];
  }
  std::span<const BagView> views() const { return views_; }

 private:
  size_t IndexOf(const PreprocessPlan& plan) const;
  absl::Status AddWorkspaces(std::span<const PreprocessPlan> plans, Progress progress);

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
