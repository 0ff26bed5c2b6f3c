#include "core/selection/calibration.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/base/statistics.h"
#include "core/base/status.h"
#include "core/outcome/linear_fit.h"
#include "core/outcome/link.h"

namespace milserve {

void Calibration::Scale(double factor) {
  slope *= factor;
  intercept *= factor;
  for (double& weight : covariate_weights) weight *= factor;
  for (double& score : fitted) score *= factor;
}

absl::StatusOr<Calibrator> Calibrator::Create(const DataSet& data, const Targets& targets,
                                              std::span<const uint32_t> bags,
                                              const v1::ModelSignature& model) {
  std::vector<std::vector<double>> columns(CovariateColumns(model));
  for (const uint32_t bag : bags) {
    const absl::StatusOr<EncodedCovariates> own = EncodeCovariates(model, CovariatesOf(data, bag));
    MILSERVE_RETURN_IF_ERROR(Within(own.status(), "bag '", data.bag(bag).id, "'"));
    for (size_t i = 0; i < columns.size(); ++i) columns[i].push_back(own->columns[i]);
  }
  Calibrator calibrator(targets, bags);
  calibrator.covariates_ = Matrix(bags.size(), columns.size());
  for (const v1::Covariate& covariate : model.covariates()) {
    for (int part = 0; part < covariate.means_size(); ++part) {
      const size_t i = calibrator.scales_.size();
      const double deviation = DeviationOf(columns[i]);
      // Indicators are not standardized, so that the penalty holds a rare category back most.
      const double scale = deviation <= 1e-12 * std::abs(covariate.means(part)) + 1e-60 ? 0
                           : covariate.categorical()                                    ? 1
                                                     : 1 / deviation;
      calibrator.scales_.push_back(scale);
      for (size_t bag = 0; bag < bags.size(); ++bag) {
        calibrator.covariates_.Row(bag)[i] = columns[i][bag] * scale;
      }
    }
  }
  return calibrator;
}

absl::StatusOr<Calibration> Calibrator::FitColumns(size_t output, std::span<const double> scores,
                                                   size_t covariates, Progress progress) const {
  constexpr double kLeastSlope = 0.05;
  // The scores are magnified so much that the covariates' penalty does not reach their slope.
  constexpr double kMagnified = 1000;
  const size_t count = bags_.size();
  const double ridge = 0.25 / count;
  const double centre = MeanOf(scores);
  std::vector<double> centred(count);
  Matrix design(count, covariates + 1);
  for (size_t bag = 0; bag < count; ++bag) {
    std::copy_n(covariates_.Row(bag), covariates, design.Row(bag));
    if (!scores.empty()) centred[bag] = scores[bag] - centre;
    design.Row(bag)[covariates] = kMagnified * centred[bag];
  }
  const ObjectivePtr objective = targets_->MakeObjective(output, bags_, Weighting::kSoftened);
  MILSERVE_ASSIGN_OR_RETURN(LinearHead head,
                            FitLinear(design.view(), *objective, ridge, {}, progress));
  const double slope = std::max(kMagnified * head.weights.back(), kLeastSlope);
  std::vector<double> fitted = centred;
  for (double& score : fitted) score *= slope;
  if (slope == kLeastSlope && !scores.empty()) {
    for (size_t bag = 0; bag < count; ++bag) design.Row(bag)[covariates] = 0;
    const ObjectivePtr rest = targets_->MakeObjective(output, bags_, Weighting::kSoftened, fitted);
    MILSERVE_ASSIGN_OR_RETURN(head, FitLinear(design.view(), *rest, ridge, {}, progress));
  }

  const Objective::Unit unit = objective->unit();
  const double bias = (unit.anchored ? head.bias : 0) + unit.shift / unit.scale;
  head.weights.pop_back();
  for (size_t bag = 0; bag < count; ++bag) {
    fitted[bag] +=
        std::inner_product(head.weights.begin(), head.weights.end(), design.Row(bag), bias);
  }
  for (size_t i = 0; i < covariates; ++i) head.weights[i] *= scales_[i];
  Calibration calibration{slope, bias - slope * centre, std::move(head.weights), std::move(fitted)};
  calibration.Scale(unit.scale);
  return calibration;
}

absl::StatusOr<Calibration> Calibrator::Fit(size_t output, std::span<const double> scores,
                                            Progress progress) const {
  return FitColumns(output, scores, scales_.size(), progress);
}

absl::StatusOr<Calibration> Calibrator::FitWithoutCovariates(size_t output,
                                                             std::span<const double> scores,
                                                             Progress progress) const {
  return FitColumns(output, scores, 0, progress);
}

absl::StatusOr<std::vector<double>> Calibrator::Offsets(size_t output, Progress progress) const {
  if (!has_covariates()) return std::vector<double>();
  MILSERVE_ASSIGN_OR_RETURN(Calibration alone, Fit(output, {}, progress));
  const double scale = targets_->MakeObjective(output, bags_, Weighting::kEven)->unit().scale;
  for (double& score : alone.fitted) score = (score - alone.intercept) / scale;
  return alone.fitted;
}

void Calibrator::FitSoftmax(std::span<Calibration* const> calibrations) const {
  const Classes& classes = targets_->classes();
  if (classes.names.size() <= 2) return;
  // The scores are calibrated one by one already, so the factor stays near 1.
  const double factor = Root(0.25, 1.5, [&](double at) {
    double derivative = 0;
    std::vector<double> own(calibrations.size());
    for (size_t bag = 0; bag < bags_.size(); ++bag) {
      for (size_t k = 0; k < own.size(); ++k) own[k] = at * calibrations[k]->fitted[bag];
      const std::vector<double> probabilities = Probabilities(own);
      for (size_t k = 0; k < own.size(); ++k) {
        derivative += (probabilities[k] - (k == classes.of_bag[bags_[bag]])) * own[k];
      }
    }
    return derivative;
  });
  for (Calibration* calibration : calibrations) calibration->Scale(factor);
}

}  // namespace milserve
