// Turning out-of-fold scores and covariates into answers that can be taken at their word.
#ifndef MILSERVE_CORE_SELECTION_CALIBRATION_H_
#define MILSERVE_CORE_SELECTION_CALIBRATION_H_

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/progress.h"
#include "core/kernels/matrix.h"
#include "core/outcome/covariates.h"
#include "core/outcome/targets.h"

namespace milserve {

// In the user's units. The slope is positive, so that evidence for an outcome stays evidence for
// it.
struct Calibration {
  void Scale(double factor);

  double slope = 1;
  double intercept = 0;
  std::vector<double> covariate_weights = {};
  // What it makes of each training bag.
  std::vector<double> fitted = {};
};

// Fits the last step of a score under the outcome's own loss: for classes and labels that is
// Platt's method, and for survival a Cox regression. Immutable.
class Calibrator {
 public:
  // `model` holds the covariates. InvalidArgument if a bag's are not usable. `targets` must outlive
  // this.
  static absl::StatusOr<Calibrator> Create(const DataSet& data, const Targets& targets,
                                           std::span<const uint32_t> bags,
                                           const v1::ModelSignature& model);

  bool has_covariates() const { return !scales_.empty(); }
  // `scores` has an out-of-fold score of about unit spread for each bag, or is empty.
  absl::StatusOr<Calibration> Fit(size_t output, std::span<const double> scores,
                                  Progress progress) const;
  absl::StatusOr<Calibration> FitWithoutCovariates(size_t output, std::span<const double> scores,
                                                   Progress progress) const;
  // What the covariates alone say of each bag, on the scale of an Objective and less its mean.
  absl::StatusOr<std::vector<double>> Offsets(size_t output, Progress progress) const;

  // With more than two classes, scales the classes' calibrations by the one factor under which
  // their softmax fits best.
  void FitSoftmax(std::span<Calibration* const> calibrations) const;

 private:
  Calibrator(const Targets& targets, std::span<const uint32_t> bags)
      : targets_(&targets), bags_(bags.begin(), bags.end()) {}

  absl::StatusOr<Calibration> FitColumns(size_t output, std::span<const double> scores,
                                         size_t covariates, Progress progress) const;

  const Targets* targets_;
  BagIndexes bags_;
  // [bag][column], each column times its scale.
  Matrix covariates_;
  std::vector<double> scales_;
};

}  // namespace milserve

#endif  // MILSERVE_CORE_SELECTION_CALIBRATION_H_
