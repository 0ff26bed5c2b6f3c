// Turning out-of-fold scores into probabilities that can be taken at their word.
#ifndef MILSERVE_CORE_SELECTION_CALIBRATION_H_
#define MILSERVE_CORE_SELECTION_CALIBRATION_H_

#include <cstdint>
#include <span>

#include "absl/status/statusor.h"
#include "core/base/progress.h"

namespace milserve {

// The slope is positive, so that evidence for a class stays evidence for it.
struct Calibration {
  double At(double score) const { return slope * score + intercept; }

  double slope = 1;
  double intercept = 0;
};

// Platt's method, for scores of about unit spread that were learned with both classes
// weighing the same. `targets` holds both 0 and 1.
absl::StatusOr<Calibration> FitLogOdds(std::span<const double> scores,
                                       std::span<const uint8_t> targets, Progress progress = {});

// The one factor on scores[class][bag] under which their softmax fits `labels` best.
Calibration FitSoftmax(std::span<const std::span<const double>> scores,
                       std::span<const uint32_t> labels);

}  // namespace milserve

#endif  // MILSERVE_CORE_SELECTION_CALIBRATION_H_
