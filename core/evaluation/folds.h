// Dividing bags into training and test folds.
#ifndef MILSERVE_CORE_EVALUATION_FOLDS_H_
#define MILSERVE_CORE_EVALUATION_FOLDS_H_

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/random.h"
#include "core/evaluation/bag_column.h"
#include "core/outcome/targets.h"
#include "milserve/v1/evaluation.pb.h"

namespace milserve {

// For each of `bags`, a fold below `folds`. Groups stay whole, and each stratum is spread
// as evenly as they allow.
std::vector<uint32_t> DrawFolds(const DataSet& data, const Targets& targets,
                                std::span<const uint32_t> bags, size_t folds, Random random);

// So that folds do not depend on the order of the input.
BagIndexes SortedById(const DataSet& data, BagIndexes bags);

struct Split {
  // From 1.
  uint32_t repeat = 1;
  std::string fold = {};
  BagIndexes train = {};
  BagIndexes test = {};
  // All bags that its repeat tests. Empty for the test of a trained model.
  BagIndexes cohort = {};
};

// The splits of an evaluation. Immutable.
class SplitPlan {
 public:
  static constexpr size_t kMaxSplits = 1'000;
  static constexpr size_t kUsualFolds = 5;

  // InvalidArgument if a class has too few bags, or given folds do not fit the data or
  // divide a group.
  static absl::StatusOr<SplitPlan> Create(const DataSet& data, const Targets& targets,
                                          const v1::FoldPlan& plan, uint64_t seed);

  size_t size() const { return folds_.size(); }
  // Given folds may divide copies, and the values of a column may divide groups. All of a test
  // bag's group then stays out of training.
  Split Get(size_t index) const;
  size_t folds_in_first_repeat() const;
  // How the bags were divided, in words.
  const std::string& description() const { return description_; }
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  absl::Status Draw(const DataSet& data, const Targets& targets, const v1::FoldPlan& plan,
                    uint64_t seed);
  absl::Status DivideByColumn(const DataSet& data, const Targets& targets, const v1::FoldPlan& plan,
                              uint64_t seed);
  absl::Status DealValues(const Targets& targets, const BagColumn& column, const v1::FoldPlan& plan,
                          uint64_t seed);
  absl::Status AddRepeat(const DataSet& data, const v1::FoldAssignment& assignment);

  // For each split, its repeat from 0 and the name of its fold.
  std::vector<std::pair<uint32_t, std::string>> folds_;
  std::vector<uint32_t> groups_;
  // For each repeat and bag, the split that tests it.
  std::vector<std::vector<uint32_t>> tested_in_;
  std::string description_;
  std::vector<std::string> warnings_;
};

}  // namespace milserve

#endif  // MILSERVE_CORE_EVALUATION_FOLDS_H_
