// What is this bag?
#ifndef MILSERVE_CORE_MODEL_CLASSIFY_H_
#define MILSERVE_CORE_MODEL_CLASSIFY_H_

#include <vector>

#include "absl/status/statusor.h"
#include "core/model/model.h"

namespace milserve {

struct Classification {
  // Indexes the model's classes, and `probabilities` follows their order.
  size_t label = 0;
  std::vector<double> probabilities;
  // False if the bag lies far from all training data.
  bool familiar = true;
};

// InvalidArgument if the bag is empty, of the wrong width or holds a value that is not
// finite. Keeps no reference to it.
absl::StatusOr<Classification> Classify(const Model& model, BagView bag, Progress progress = {});

// Classifies a bag that arrives in pieces, in memory that does not grow with it. For one
// thread, and useless after an error. The model must outlive it.
class BagScorer {
 public:
  explicit BagScorer(const Model& model, Progress progress = {});

  // `tables`, if given, receives the rows' squared distances for each of the model's stacks.
  absl::Status Add(BagView rows, std::vector<Matrix>* tables = nullptr);
  absl::StatusOr<Classification> Finish() const;

  const Model& model() const { return model_; }
  size_t rows() const { return totals_.front().rows; }
  const BagTotals& totals(size_t stack) const { return totals_[stack]; }

 private:
  const Model& model_;
  Progress progress_;
  std::vector<BagTotals> totals_;
};

// From one score (that of the second of two classes) or one for each class.
std::vector<double> Probabilities(std::vector<double> scores);
// `threshold` matters only with two classes.
size_t Decide(const std::vector<double>& probabilities, double threshold);

}  // namespace milserve

#endif  // MILSERVE_CORE_MODEL_CLASSIFY_H_
