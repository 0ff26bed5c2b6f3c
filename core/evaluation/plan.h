// All that one evaluation trains and tests.
#ifndef MILSERVE_CORE_EVALUATION_PLAN_H_
#define MILSERVE_CORE_EVALUATION_PLAN_H_

#include <optional>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "core/evaluation/bag_column.h"
#include "core/evaluation/folds.h"

namespace milserve {

// As in the request of a job.
struct EvaluationAsked {
  // Absent for the test of a trained model.
  std::optional<v1::FoldPlan> folds = {};
  uint64_t seed = 0;
  std::optional<v1::BagColumn> by = {};
  std::vector<v1::BagColumn> sites = {};
  bool learning_curve = false;
};

// Numbers the splits of an evaluation: first those of its figures, and then the auxiliary ones,
// for each confounded column and for the learning curve. Their numbers do not depend on whether
// the data set is screened. Immutable.
class EvaluationPlan {
 public:
  // Consecutive splits.
  struct Parts {
    size_t first = 0;
    size_t count = 0;
  };
  // A column that a model might recognize in place of the outcome.
  struct Site {
    BagColumn column;
    bool confounded = false;
    // If so, in cross-validation: the splits that test only values which they do not train on.
    Parts held_out = {};
    // Absent where those are the splits of the figures.
    std::optional<SplitPlan> splits = {};
  };

  // Fails as SplitPlan does. `data` and `targets` must outlive it.
  static absl::StatusOr<EvaluationPlan> Create(const DataSet& data, const Targets& targets,
                                               const EvaluationAsked& asked);

  // Absent for the test of a trained model, which has one split and no `Get`.
  const std::optional<SplitPlan>& splits() const { return splits_; }
  size_t size() const { return size_; }
  size_t main_size() const { return splits_ ? splits_->size() : 1; }
  Split Get(size_t index) const;

  const std::optional<BagColumn>& by() const { return by_; }
  const std::vector<Site>& sites() const { return sites_; }
  // Those of each point of the learning curve but the last, with the fewest groups first.
  const std::vector<Parts>& curve() const { return curve_; }

 private:
  EvaluationPlan(const DataSet& data, const Targets& targets, uint64_t seed)
      : data_(&data), targets_(&targets), seed_(seed) {}
  Parts AddParts(size_t count);
  absl::Status AddSite(const v1::BagColumn& given, double confounding,
                       const EvaluationAsked& asked);

  const DataSet* data_;
  const Targets* targets_;
  uint64_t seed_;
  std::optional<SplitPlan> splits_;
  size_t size_ = 1;
  std::optional<BagColumn> by_;
  std::vector<Site> sites_;
  std::vector<Parts> curve_;
};

// Empty unless there is a result with predictions for each of the parts.
std::span<const v1::SplitResult> ResultsOf(std::span<const v1::SplitResult> all,
                                           EvaluationPlan::Parts parts);

}  // namespace milserve

#endif  // MILSERVE_CORE_EVALUATION_PLAN_H_
