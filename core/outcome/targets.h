#ifndef MILSERVE_CORE_OUTCOME_TARGETS_H_
#define MILSERVE_CORE_OUTCOME_TARGETS_H_

#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/bags/data_set.h"
#include "core/outcome/classes.h"
#include "core/outcome/objective.h"
#include "core/outcome/survival.h"

namespace milserve {

// What has the fewest groups among some bags, of all that every fold should hold.
struct Scarcest {
  // InvalidArgument if it cannot fill that many folds, ending in `advice`.
  absl::Status CheckFolds(size_t folds, const char* advice) const;

  // Such as "class 'tumour' has".
  std::string subject;
  size_t groups;
  bool grouped;
};

// The outcome of every bag of a data set, for any task. A model has one score for each output.
// Immutable.
class Targets {
 public:
  // A column of the user's table that a feature must not copy. NaN is unknown.
  struct Column {
    std::vector<double> values;
    // Whether the values only name kinds, and count from 0.
    bool kinds;
  };

  // InvalidArgument if an outcome is malformed, or leaves nothing to learn.
  static absl::StatusOr<Targets> Find(const DataSet& data, const std::string& positive = {});
  // In the terms of a trained model. InvalidArgument if they are of another task or name.
  static absl::StatusOr<Targets> OfModel(const DataSet& data, const v1::ModelSignature& model);

  const v1::Outcome& outcome() const { return outcome_; }
  // Empty for other tasks.
  const Classes& classes() const { return classes_; }
  // The classes, or the labels; else empty.
  std::vector<std::string> names() const;
  size_t outputs() const;
  // Whether each output is 1 or 0.
  bool yes_or_no() const { return TaskOf(outcome_).one_class() || TaskOf(outcome_).labels(); }
  // Whether it is known that witnesses raise an output, and do not lower it.
  bool directed() const { return yes_or_no() && !classes_.arbitrary; }

  // For each of `bags`: 1, 0 or NaN; or the measurement; or the time.
  std::vector<double> Values(size_t output, std::span<const uint32_t> bags) const;
  // Survival only.
  std::vector<TimeToEvent> Times(std::span<const uint32_t> bags) const;
  // Any task but classes: the bag's values, in the order of outcome().
  std::span<const double> Row(size_t bag) const { return rows_[bag]; }
  // 0 unless the task is survival.
  size_t CountEvents(std::span<const uint32_t> bags) const;
  ObjectivePtr MakeObjective(size_t output, std::span<const uint32_t> bags, Weighting weighting,
                             std::vector<double> offsets = {}) const;
  std::vector<Column> Columns() const;

  // As in the data set.
  uint32_t group(size_t bag) const { return groups_[bag]; }

  // Folds spread each stratum evenly.
  size_t strata() const { return strata_; }
  uint32_t stratum(size_t bag) const { return stratum_of_[bag]; }
  Scarcest FindScarcest(const DataSet& data, std::span<const uint32_t> bags) const;

 private:
  Targets() = default;
  static absl::StatusOr<Targets> Read(const DataSet& data);
  absl::Status CheckLearnable(const BagIndexes& all) const;
  void Stratify(const BagIndexes& all);

  v1::Outcome outcome_;
  Classes classes_;
  std::vector<std::vector<double>> rows_;
  std::vector<uint32_t> groups_;
  size_t strata_ = 0;
  std::vector<uint32_t> stratum_of_;
};

// InvalidArgument unless the outcome has the names that its task needs.
absl::Status CheckOutcome(const v1::Outcome& outcome);

}  // namespace milserve

#endif  // MILSERVE_CORE_OUTCOME_TARGETS_H_
