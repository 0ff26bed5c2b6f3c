#include "core/learners/jc2mil/concept_loss.h"

#include <algorithm>
#include <numeric>

#include "core/base/status.h"
#include "core/kernels/distances.h"
#include "core/kernels/training.h"

namespace milserve::jc2mil {

ConceptLoss::ConceptLoss(const ScaledBags& bags, const Objective& objective, Similarity similarity,
                         size_t concepts, Progress progress)
    : bags_(bags),
      objective_(objective),
      similarity_(similarity),
      progress_(progress),
      phi_(bags.size(), concepts),
      pulled_rows_(concepts, bags.rows().columns()),
      shares_(bags.rows().rows(), concepts),
      scores_(bags.size()),
      slopes_(bags.size()) {}

absl::Status ConceptLoss::Forward(const Matrix& concepts) {
  const PointSet points(concepts.view());
  for (const BagBlock& block : bags_.blocks()) {
    MILSERVE_RETURN_IF_ERROR(progress_.Check());
    const MutableRows table = shares_.mutable_view().Slice(block.first_row, block.rows());
    SquaredDistances(bags_.RowsOf(block), bags_.norms() + block.first_row, points, table,
                     bags_.After(block));
    GeneralizedMeans(table, block.starts, bags_.log_sizes() + block.first_bag, similarity_.gamma,
                     similarity_.power, phi_.mutable_view().Slice(block.first_bag, block.bags()));
  }
  embedded_ = concepts;
  return absl::OkStatus();
}

absl::StatusOr<Rows> ConceptLoss::Embed(const Matrix& concepts) {
  if (concepts != embedded_) MILSERVE_RETURN_IF_ERROR(Forward(concepts));
  return phi_.view();
}

absl::StatusOr<double> ConceptLoss::Evaluate(const Matrix& concepts, const LinearHead& head,
                                             Matrix& gradient) {
  MILSERVE_RETURN_IF_ERROR(Embed(concepts).status());
  for (size_t bag = 0; bag < bags_.size(); ++bag) {
    scores_[bag] =
        std::transform_reduce(head.weights.begin(), head.weights.end(), phi_.Row(bag), head.bias);
  }
  const double loss = objective_.Evaluate(scores_, slopes_);
  const std::vector<float> residuals(slopes_.begin(), slopes_.end());
  const Floats weights = PaddedCopy(head.weights);
  // Most instances pull on no concept by more than this, and are skipped.
  const float negligible = 1e-7F / bags_.size();
  Floats total_pulls(weights.size());
  pulled_rows_.Zero();
  for (const BagBlock& block : bags_.blocks()) {
    MILSERVE_RETURN_IF_ERROR(progress_.Check());
    const MutableRows pulls = Reuse(pulls_, block.rows(), shares_.columns());
    chosen_.resize(std::max(chosen_.size(), block.rows()));
    const size_t count = Pulls(shares_.view().Slice(block.first_row, block.rows()), block.starts,
                               &residuals[block.first_bag], weights.data(),
                               phi_.view().Slice(block.first_bag, block.bags()), negligible, pulls,
                               chosen_.data(), total_pulls.data());
    AddWeightedRows(bags_.RowsOf(block), pulls, {chosen_.data(), count},
                    pulled_rows_.mutable_view(), bags_.After(block));
  }

  const auto gamma = static_cast<float>(similarity_.gamma);
  for (size_t k = 0; k < concepts.rows(); ++k) {
    for (size_t i = 0; i < concepts.columns(); ++i) {
      gradient.Row(k)[i] = gamma * (pulled_rows_.Row(k)[i] - total_pulls[k] * concepts.Row(k)[i]);
    }
  }
  return loss;
}

}  // namespace milserve::jc2mil
