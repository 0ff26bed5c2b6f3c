#include "core/jc2mil/concept_loss.h"

#include <numeric>

#include "core/base/logistic.h"
#include "core/base/status.h"
#include "core/kernels/distances.h"
#include "core/kernels/training.h"

namespace milserve::jc2mil {

ConceptLoss::ConceptLoss(const ScaledBags& bags, const BinaryLabels& labels, Similarity similarity,
                         size_t concepts, Progress progress)
    : bags_(bags),
      labels_(labels),
      similarity_(similarity),
      progress_(progress),
      phi_(bags.size(), concepts),
      pulled_rows_(RoundUp(concepts, PointSet::kPointTile), bags.rows().columns()),
      residuals_(bags.size()) {}

MutableRows ConceptLoss::EmbedBlock(const BagBlock& block, const PointSet& concepts) {
  const MutableRows table = Reuse(shares_, block.rows(), concepts.size());
  SquaredDistances(bags_.rows().view().Slice(block.first_row, block.rows()),
                   bags_.norms() + block.first_row, concepts, table);
  GeneralizedMeans(table, block.starts, bags_.log_sizes() + block.first_bag, similarity_.gamma,
                   similarity_.power, phi_.mutable_view().Slice(block.first_bag, block.bags()));
  return table;
}

absl::StatusOr<Rows> ConceptLoss::Embed(const Matrix& concepts) {
  if (concepts != embedded_) {
    const PointSet points(concepts.view());
    for (const BagBlock& block : bags_.blocks()) {
      MILSERVE_RETURN_IF_ERROR(progress_.Check());
      EmbedBlock(block, points);
    }
    embedded_ = concepts;
  }
  return phi_.view();
}

absl::StatusOr<double> ConceptLoss::Evaluate(const Matrix& concepts, const LinearHead& head,
                                             Matrix& gradient) {
  const PointSet points(concepts.view());
  const Floats weights = PaddedCopy(head.weights);
  // Most instances pull on no concept by more than this, and are skipped.
  const float negligible = 1e-7F / bags_.size();
  Floats total_pulls(weights.size());
  pulled_rows_.Zero();
  double loss = 0;
  // A bag's residual needs no other bag, so each block goes forward and back while in cache.
  for (const BagBlock& block : bags_.blocks()) {
    MILSERVE_RETURN_IF_ERROR(progress_.Check());
    const MutableRows shares = EmbedBlock(block, points);
    for (size_t bag = block.first_bag; bag < block.first_bag + block.bags(); ++bag) {
      const double score =
          std::transform_reduce(head.weights.begin(), head.weights.end(), phi_.Row(bag), head.bias);
      loss += labels_.weights[bag] * LogLoss(score, labels_.positive[bag]);
      residuals_[bag] = labels_.weights[bag] * (Sigmoid(score) - labels_.positive[bag]);
    }
    chosen_.resize(std::max(chosen_.size(), block.rows()));
    const size_t count = Pulls(shares, block.starts, &residuals_[block.first_bag], weights.data(),
                               phi_.view().Slice(block.first_bag, block.bags()), negligible,
                               chosen_.data(), total_pulls.data());
    AddWeightedRows(bags_.rows().view().Slice(block.first_row, block.rows()), shares,
                    {chosen_.data(), count}, pulled_rows_.mutable_view());
  }
  embedded_ = concepts;
  const auto gamma = static_cast<float>(similarity_.gamma);
  for (size_t k = 0; k < concepts.rows(); ++k) {
    for (size_t i = 0; i < concepts.columns(); ++i) {
      gradient.Row(k)[i] = gamma * (pulled_rows_.Row(k)[i] - total_pulls[k] * concepts.Row(k)[i]);
    }
  }
  return loss;
}

}  // namespace milserve::jc2mil
