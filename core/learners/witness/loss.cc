#include "core/learners/witness/loss.h"

#include <cmath>

#include "core/base/statistics.h"
#include "core/base/status.h"
#include "core/kernels/distances.h"
#include "core/kernels/training.h"

namespace milserve::witness {

WitnessLoss::WitnessLoss(const ScaledBags& bags, const Syllabus& syllabus, size_t output,
                         const Options& options, Progress progress)
    : bags_(bags),
      syllabus_(syllabus),
      options_(options),
      progress_(progress),
      maxima_(bags.size(), syllabus.folds()),
      shares_(bags.rows().rows(), syllabus.folds()) {
  // The radius sums up all features, so it is given this many times the spread of one.
  constexpr double kRadiusSpread = 3;
  for (size_t fold = 0; fold < syllabus.folds(); ++fold) {
    objectives_.push_back(syllabus.MakeObjective(fold, output));
  }
  std::vector<double> radii(bags.rows().rows());
  for (size_t row = 0; row < radii.size(); ++row) radii[row] = std::sqrt(bags.norms()[row]);
  typical_radius_ = MeanOf(radii);
  // Instances that were given one length differ in it only by rounding.
  const double deviation = DeviationOf(radii);
  if (deviation > 0.01 * typical_radius_) radius_scale_ = kRadiusSpread / deviation;
  for (const double radius : radii) radii_.push_back(radius_scale_ * (radius - typical_radius_));
}

absl::Status WitnessLoss::Forward(const Matrix& parameters) {
  const size_t features = bags_.rows().columns();
  Matrix directions(parameters.rows(), features);
  std::vector<float> radius_weights;
  for (size_t k = 0; k < parameters.rows(); ++k) {
    directions.SetRow(k, parameters.Row(k));
    radius_weights.push_back(parameters.Row(k)[features]);
  }
  const PointSet points(directions.view());
  for (const BagBlock& block : bags_.blocks()) {
    MILSERVE_RETURN_IF_ERROR(progress_.Check());
    const MutableRows table = shares_.mutable_view().Slice(block.first_row, block.rows());
    Products(bags_.RowsOf(block), points, table, bags_.After(block));
    for (size_t row = 0; row < table.rows; ++row) {
      for (size_t k = 0; k < table.columns; ++k) {
        table.Row(row)[k] += radius_weights[k] * radii_[block.first_row + row];
      }
    }
    SoftMaxima(table, block.starts, 1 / options_.temperature,
               maxima_.mutable_view().Slice(block.first_bag, block.bags()));
  }
  return absl::OkStatus();
}

absl::StatusOr<double> WitnessLoss::Evaluate(const Matrix& parameters, Matrix& gradient) {
  MILSERVE_RETURN_IF_ERROR(Forward(parameters));
  const size_t features = bags_.rows().columns();
  const size_t folds = parameters.rows();
  const double sign = options_.lowers ? -1 : 1;
  Matrix slopes(bags_.size(), folds);
  double loss = 0;
  gradient.Zero();
  for (size_t k = 0; k < folds; ++k) {
    const std::span<const uint32_t> training = syllabus_.training(k);
    std::vector<double> scores(training.size());
    std::vector<double> by_score(training.size());
    for (size_t i = 0; i < scores.size(); ++i) {
      scores[i] = sign * maxima_.Row(training[i])[k] + parameters.Row(k)[features + 1];
    }
    loss += objectives_[k]->Evaluate(scores, by_score);
    for (size_t i = 0; i < scores.size(); ++i) {
      slopes.Row(training[i])[k] = sign * by_score[i];
      gradient.Row(k)[features + 1] += by_score[i];
    }
  }

  const Floats ones(std::max(Padded(folds), bags_.size()), 1);
  Floats unused(Padded(folds));
  std::vector<uint32_t> chosen;
  Matrix pulled(folds, features);
  std::vector<double> by_radius(folds);
  for (const BagBlock& block : bags_.blocks()) {
    const MutableRows pulls = shares_.mutable_view().Slice(block.first_row, block.rows());
    chosen.resize(block.rows());
    chosen.resize(Pulls(pulls, block.starts, ones.data(), ones.data(),
                        slopes.view().Slice(block.first_bag, block.bags()), 1e-5F / bags_.size(),
                        pulls, chosen.data(), unused.data()));
    AddWeightedRows(bags_.RowsOf(block), pulls, chosen, pulled.mutable_view(), bags_.After(block));
    for (const uint32_t row : chosen) {
      for (size_t k = 0; k < folds; ++k)
        by_radius[k] += pulls.Row(row)[k] * radii_[block.first_row + row];
    }
  }
  for (size_t k = 0; k < folds; ++k) {
    std::copy_n(pulled.Row(k), features, gradient.Row(k));
    gradient.Row(k)[features] = by_radius[k];
    for (size_t i = 0; i <= features; ++i) {
      const double weight = parameters.Row(k)[i];
      loss += options_.penalty / 2 * weight * weight;
      gradient.Row(k)[i] += options_.penalty * weight;
    }
  }
  return loss;
}

Member WitnessLoss::Save(const Matrix& parameters, size_t fold) const {
  const size_t features = bags_.rows().columns();
  Member member;
  v1::WitnessHead& head = *member.data.mutable_witness();
  head.set_temperature(options_.temperature);
  head.set_typical_radius(typical_radius_);
  head.set_lowers(options_.lowers);
  const float* const row = parameters.Row(fold);
  member.data.mutable_points()->Add(row, row + features);
  head.set_radius_weight(
      std::clamp(row[features] * radius_scale_, -kMaxCoefficient, kMaxCoefficient));
  head.set_bias(row[features + 1]);
  return member;
}

}  // namespace milserve::witness
