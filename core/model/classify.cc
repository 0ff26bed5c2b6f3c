#include "core/model/classify.h"

#include <cmath>
#include <numeric>

#include "core/bags/limits.h"
#include "core/base/numbers.h"
#include "core/base/status.h"
#include "core/novelty/rule_outs.h"

namespace milserve {

absl::StatusOr<Prediction> Predict(const Model& model, BagView bag,
                                   const CovariateValues& covariates, Progress progress,
                                   const v1::InstanceDetails& details) {
  BagScorer scorer(model, progress, covariates, bag.rows(), details);
  MILSERVE_RETURN_IF_ERROR(scorer.Add(bag));
  return scorer.Finish();
}

absl::Status CheckClassifies(const Model& model) {
  const v1::Task task = model.signature().outcome().task();
  if (TaskOf(task).one_class()) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat("the model's task is ", TaskName(task),
                   ", so it gives no class; call Predict, which a newer client does"));
}

absl::StatusOr<Classification> Classify(const Model& model, BagView bag, Progress progress) {
  MILSERVE_RETURN_IF_ERROR(CheckClassifies(model));
  return Predict(model, bag, {}, progress);
}

BagScorer::BagScorer(const Model& model, Progress progress, const CovariateValues& covariates,
                     size_t expected_rows, const v1::InstanceDetails& details)
    : model_(model),
      details_(details),
      progress_(progress),
      intake_(model.signature().intake(), details, expected_rows, progress),
      covariates_(EncodeCovariates(model.signature(), covariates)),
      may_be_far_(expected_rows == 0 || model.Farness(expected_rows) > 0),
      feature_check_(model.records().feature_ranges(), model.signature()) {
  if (model.novelty() || model.records().feature_ranges().bags() > 0)
    moments_.emplace(model.width());
  totals_.reserve(model.bag_scans(may_be_far_).size());
  for (const BagScan* scan : model.bag_scans(may_be_far_)) totals_.push_back(scan->Start());
}

absl::Status BagScorer::Add(BagView rows) {
  MILSERVE_RETURN_IF_ERROR(model_.CheckWidth(rows.features()));
  MILSERVE_RETURN_IF_ERROR(covariates_.status());
  if (rows_ + rows.rows() > kMaxBagRows)
    return Invalid("it has more than ", kMaxBagRows, " instances");
  return intake_.Add(rows, [&](BagView taken) {
    rows_ += taken.rows();
    MILSERVE_RETURN_IF_ERROR(
        BagScan::Add(model_.bag_scans(may_be_far_), taken, totals_, progress_));
    if (moments_) moments_->Add(taken);
    feature_check_.Add(taken);
    return absl::OkStatus();
  });
}

std::vector<double> BagScorer::CovariateTerms(size_t output) const {
  std::vector<double> terms;
  const double* weights = model_.scores()[output].covariate_weights.data();
  const double* columns = covariates_->columns.data();
  for (const v1::Covariate& covariate : model_.signature().covariates()) {
    const int count = covariate.means_size();
    terms.push_back(std::inner_product(weights, weights + count, columns, 0.0));
    weights += count;
    columns += count;
  }
  return terms;
}

std::vector<double> BagScorer::Scores() const {
  std::vector<std::vector<double>> of_members(totals_.size());
  for (size_t i = 0; i < totals_.size(); ++i) of_members[i] = model_.stacks()[i].Scores(totals_[i]);
  const double farness = far();
  std::vector<double> scores;
  scores.reserve(model_.scores().size());
  for (const Model::Score& score : model_.scores()) {
    double sum = score.Intercept(farness);
    for (const double term : CovariateTerms(scores.size())) sum += term;
    for (const Model::Part& part : score.parts) {
      if (const double weight = part.Weight(farness); weight != 0)
        sum += weight * of_members[part.stack][part.member];
    }
    scores.push_back(sum);
  }
  return scores;
}

absl::StatusOr<Prediction> BagScorer::Finish() const {
  if (rows_ == 0) return Invalid("it is empty; a bag needs at least one instance");
  std::vector<double> scores = Scores();
  if (!AllWithin(scores, 1e36))
    return Invalid("it lies too far from the training data to be scored");
  Prediction answer = model_.link().Answer(std::move(scores));
  answer.imputed = covariates_->imputed;
  if (!totals_.empty()) {
    answer.familiar = model_.IsFamiliar(totals_.front().radius / rows_);
    answer.imputed += totals_.front().imputed;
  }
  answer.of_size = model_.CheckSize(rows_);
  if (moments_) AddDoubts(answer);
  answer.out_of_range.Update(covariates_->ranges);
  return answer;
}

void BagScorer::AddDoubts(Prediction& answer) const {
  const BagProfile profile = moments_->Profile();
  const Novelty novelty = model_.novelty() ? model_.novelty()->Measure(profile) : Novelty();
  answer.out_of_range = feature_check_.FindDead(profile);
  if (!novelty.rich) answer.out_of_range.Update(feature_check_.FindStrays(profile));
  if (!model_.novelty()) return;
  const Strangeness strangeness = novelty.strangeness;
  answer.novelty = novelty.share;
  answer.familiar = strangeness < Strangeness::kFar;
  if (strangeness == Strangeness::kForeign) {
    answer.out_of_range.Update(
        Invalid("it lies far from all training data, beyond doubt; check that its features come "
                "from the same encoder, with the same normalization and units"));
  }
  const bool of_labels = !answer.labels.empty();
  answer.possible = of_labels
                        ? UndecidedLabels(model_.signature(), answer.probabilities, answer.labels)
                        : PossibleClasses(model_.signature(), answer.probabilities, answer.label);
  if (strangeness > Strangeness::kFamiliar || !answer.out_of_range.ok() || !answer.of_size.ok() ||
      !covariates_->ranges.ok()) {
    answer.status = kStatusUnfamiliar;
  } else {
    answer.status = answer.possible.size() > (of_labels ? 0 : 1) ? kStatusUncertain : kStatusOk;
  }
}

}  // namespace milserve
