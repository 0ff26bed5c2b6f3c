#ifndef MILSERVE_CORE_LEARNERS_WITNESS_LOSS_H_
#define MILSERVE_CORE_LEARNERS_WITNESS_LOSS_H_

#include <vector>

#include "absl/status/statusor.h"
#include "core/base/progress.h"
#include "core/learners/scaled_bags.h"
#include "core/learners/scorer.h"
#include "core/learners/syllabus.h"

namespace milserve::witness {

// settings.proto explains the first two.
struct Options {
  double penalty = 0.2;
  double temperature = 0.1;
  // Whether a witness lowers the output.
  bool lowers = false;
};

// The penalized loss of one output on all inner folds together, so that one pass over the
// instances serves them all. The parameters have a row for each fold: the features' weights, that
// of the radius, and the bias. For one thread; the arguments must outlive it.
class WitnessLoss {
 public:
  WitnessLoss(const ScaledBags& bags, const Syllabus& syllabus, size_t output,
              const Options& options, Progress progress = {});

  Matrix Origin() const { return {objectives_.size(), bags_.rows().columns() + 2}; }
  absl::StatusOr<double> Evaluate(const Matrix& parameters, Matrix& gradient);
  Member Save(const Matrix& parameters, size_t fold) const;

 private:
  // Fills maxima_ and shares_.
  absl::Status Forward(const Matrix& parameters);

  const ScaledBags& bags_;
  const Syllabus& syllabus_;
  Options options_;
  Progress progress_;
  std::vector<ObjectivePtr> objectives_;
  // The radius enters as radius_scale_ * (radius - typical_radius_), which radii_ holds.
  double typical_radius_ = 0;
  double radius_scale_ = 0;
  std::vector<float> radii_;
  // [bag][fold] and [row][fold].
  Matrix maxima_;
  Matrix shares_;
};

}  // namespace milserve::witness

#endif  // MILSERVE_CORE_LEARNERS_WITNESS_LOSS_H_
