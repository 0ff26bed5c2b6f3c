#include "core/model/classify.h"

#include <algorithm>
#include <cmath>

#include "core/bags/limits.h"
#include "core/base/status.h"

namespace milserve {

absl::StatusOr<Classification> Classify(const Model& model, BagView bag, Progress progress) {
  BagScorer scorer(model, progress);
  MILSERVE_RETURN_IF_ERROR(scorer.Add(bag));
  return scorer.Finish();
}

BagScorer::BagScorer(const Model& model, Progress progress) : model_(model), progress_(progress) {
  totals_.reserve(model.stacks().size());
  for (const MemberStack& stack : model.stacks()) totals_.emplace_back(stack.points());
}

absl::Status BagScorer::Add(BagView rows, std::vector<Matrix>* tables) {
  MILSERVE_RETURN_IF_ERROR(model_.CheckWidth(rows.features()));
  if (this->rows() + rows.rows() > kMaxBagRows) {
    return Invalid("it has more than ", kMaxBagRows, " instances");
  }
  for (size_t i = 0; i < totals_.size(); ++i) {
    const MemberStack& stack = model_.stacks()[i];
    Matrix* const table = tables ? &tables->emplace_back(rows.rows(), stack.points()) : nullptr;
    MILSERVE_RETURN_IF_ERROR(stack.Pool(rows, totals_[i], table, progress_));
  }
  return absl::OkStatus();
}

absl::StatusOr<Classification> BagScorer::Finish() const {
  if (rows() == 0) return Invalid("it is empty; a bag needs at least one instance");
  std::vector<double> scores;
  scores.reserve(model_.classes());
  for (const Model::Score& score : model_.scores()) {
    double sum = score.intercept;
    for (const Model::Part& part : score.parts) {
      const MemberStack& stack = model_.stacks()[part.stack];
      sum += part.weight *
             stack.member(part.member).Score(stack.View(totals_[part.stack], part.member));
    }
    if (!std::isfinite(sum)) return Invalid("it lies too far from the training data to be scored");
    scores.push_back(sum);
  }
  Classification result{.probabilities = Probabilities(std::move(scores))};
  result.label = Decide(result.probabilities, model_.signature().threshold().probability());
  result.familiar = model_.IsFamiliar(totals_.front().radius / rows());
  return result;
}

std::vector<double> Probabilities(std::vector<double> scores) {
  if (scores.size() == 1) scores.insert(scores.begin(), 0);
  const double highest = std::ranges::max(scores);
  double total = 0;
  for (double& score : scores) total += score = std::exp(score - highest);
  for (double& score : scores) score /= total;
  return scores;
}

size_t Decide(const std::vector<double>& probabilities, double threshold) {
  if (probabilities.size() == 2) return probabilities[1] >= threshold;
  return std::ranges::max_element(probabilities) - probabilities.begin();
}

}  // namespace milserve
