#include "core/evaluation/testing.h"

#include <algorithm>
#include <numeric>

#include "core/base/listing.h"
#include "core/base/numbers.h"
#include "core/base/parallel.h"
#include "core/base/status.h"
#include "core/evaluation/measurer.h"
#include "core/evaluation/metrics.h"
#include "core/model/families.h"
#include "core/model/localize.h"
#include "core/model/model_file.h"

namespace milserve {
namespace {

struct Tested {
  v1::HeldOutPrediction prediction;
  bool familiar = true;
  // Why a prediction would be refused, if it would.
  absl::Status ranges;
  // Empty unless the bag has instance labels.
  std::vector<float> instance_scores;
};

void WriteAnswer(const Model& model, const Targets& targets, uint32_t bag, const Prediction& answer,
                 v1::HeldOutPrediction& out) {
  out.set_bag_index(bag);
  if (answer.novelty) out.set_novelty(*answer.novelty);
  out.set_status(std::string(answer.status));
  Append(answer.probabilities, out.mutable_probabilities());
  if (!targets.classes().names.empty()) {
    out.set_true_class(targets.classes().of_bag[bag]);
    out.set_predicted_class(answer.label);
    return;
  }
  Append(targets.Row(bag), out.mutable_truth());
  for (const bool label : answer.labels) out.add_predicted_labels(label);
  Append(answer.interval, out.mutable_interval());
  if (answer.value) out.set_value(*answer.value);
  if (!answer.risk) return;
  out.set_risk(*answer.risk);
  out.set_high_risk(*answer.risk > model.link().survival().median_risk());
}

// What a survival model's answers need beside their own bag: the censoring of the whole cohort.
class FollowUp {
 public:
  FollowUp(const Model& model, const Targets& targets, const Split& split) {
    const v1::SurvivalTable& table = model.link().survival();
    if (table.times().empty()) return;
    // The folds' models share one span.
    brier_ = split.cohort.empty()
                 ? IntegratedBrier::Create(targets.Times(split.test),
                                           {table.brier_span(0), table.brier_span(1)})
                 : IntegratedBrier::Create(targets.Times(split.cohort),
                                           SpanOfEvents(targets.Times(split.cohort)));
  }

  void WriteSpan(v1::SplitResult& result) const {
    if (brier_)
      Append(std::array{brier_->span().first, brier_->span().last}, result.mutable_brier_span());
  }
  void WriteBrier(const Model& model, v1::HeldOutPrediction& one) const {
    if (brier_) one.set_brier(brier_->Of(model.link().survival(), one.risk(), TimeOf(one)));
  }

 private:
  std::optional<IntegratedBrier> brier_;
};

absl::Status WriteBagScore(const Model& model, const CovariateValues& covariates,
                           v1::HeldOutPrediction& out) {
  if (!out.has_risk() || model.signature().covariates().empty()) return absl::OkStatus();
  MILSERVE_ASSIGN_OR_RETURN(const EncodedCovariates own,
                            EncodeCovariates(model.signature(), covariates));
  const std::vector<double>& weights = model.scores().front().covariate_weights;
  out.set_bag_score(out.risk() -
                    std::inner_product(weights.begin(), weights.end(), own.columns.begin(), 0.0));
  return absl::OkStatus();
}

absl::Status CheckTimes(const Model& model, const Targets& targets, const Split& split,
                        const v1::SplitResult& result) {
  if (!split.cohort.empty() || model.link().survival().times().empty()) return absl::OkStatus();
  std::vector<double> risks(split.test.size());
  std::ranges::transform(result.predictions(), risks.begin(), &v1::HeldOutPrediction::risk);
  return Within(CheckTimeUnit(model.link().survival(), targets.Times(split.test), risks), "'",
                targets.outcome().names(0), "'");
}

// `truth` has the bag's instance labels, if any.
void JudgeInstances(const Localization& found, absl::string_view truth, bool two_classes,
                    v1::HeldOutPrediction& out) {
  const std::vector<float>& scores = found.instance_scores;
  const bool has_witness = std::ranges::count(truth, 1) > 0;
  if (has_witness) out.set_top1_hit(truth[std::ranges::max_element(scores) - scores.begin()] == 1);
  // A population is flagged in every bag, rightly.
  if (!two_classes || !found.flag_above || found.evidence == v1::EVIDENCE_KIND_PROPORTION) return;
  bool any = false;
  bool any_witness = false;
  for (size_t row = 0; row < scores.size(); ++row) {
    any |= found.Flagged(row);
    any_witness |= has_witness && truth[row] == 1 && found.Flagged(row);
  }
  if (out.true_class() != found.explained_class) out.set_false_flag(any);
  if (has_witness) out.set_flag_hit(any_witness);
}

absl::StatusOr<Tested> TestBag(const Model& model, const DataSet& data, const Targets& targets,
                               uint32_t bag, absl::string_view truth, Progress progress) {
  const BagView instances = data.bag(bag).instances;
  const bool two_classes = targets.classes().names.size() == 2;
  const bool localize = !truth.empty() || (two_classes && model.scores().front().flag_above);
  Localization found;
  if (localize) {
    MILSERVE_ASSIGN_OR_RETURN(found,
                              Localize(model, instances, {}, progress, CovariatesOf(data, bag)));
  } else {
    MILSERVE_ASSIGN_OR_RETURN(found.classification,
                              Predict(model, instances, CovariatesOf(data, bag), progress));
  }
  Tested tested;
  tested.familiar = found.classification.familiar;
  tested.ranges = found.classification.out_of_range;
  tested.prediction.set_group(data.group(bag));
  WriteAnswer(model, targets, bag, found.classification, tested.prediction);
  MILSERVE_RETURN_IF_ERROR(WriteBagScore(model, CovariatesOf(data, bag), tested.prediction));
  if (localize) JudgeInstances(found, truth, two_classes, tested.prediction);
  if (!truth.empty()) tested.instance_scores = std::move(found.instance_scores);
  return tested;
}

absl::StatusOr<std::vector<Tested>> TestBags(const Model& model, const DataSet& data,
                                             const Targets& targets, const BagIndexes& bags,
                                             std::span<const absl::string_view> instance_labels,
                                             Progress progress) {
  std::vector<Tested> all(bags.size());
  MILSERVE_RETURN_IF_ERROR(ParallelForMany(bags.size(), [&](size_t i) {
    absl::StatusOr<Tested> tested =
        TestBag(model, data, targets, bags[i],
                instance_labels.empty() ? "" : instance_labels[bags[i]], progress);
    MILSERVE_RETURN_IF_ERROR(Within(tested.status(), "bag '", data.bag(bags[i]).id, "'"));
    all[i] = *std::move(tested);
    return progress.Advance(1.0 / bags.size());
  }));
  return all;
}

// `bytes` is empty, or one of the simple models that `model` holds.
absl::Status TestSimpleModel(const Model& model, const std::string& bytes, const DataSet& data,
                             const Targets& targets, const BagIndexes& bags,
                             const FollowUp& follow_up,
                             google::protobuf::RepeatedPtrField<v1::HeldOutPrediction>& out,
                             Progress progress) {
  if (bytes.empty()) return progress.Advance(1);
  v1::ModelData stored;
  MILSERVE_RETURN_IF_ERROR(ParseModelData(bytes, stored));
  MILSERVE_ASSIGN_OR_RETURN(const ModelPtr simple, Model::Create(stored));
  if (simple->signature().outcome().task() != model.signature().outcome().task() ||
      simple->classes() != model.classes()) {
    return Invalid("invalid model: its baseline is of another outcome");
  }
  MILSERVE_ASSIGN_OR_RETURN(std::vector<Tested> all,
                            TestBags(*simple, data, targets, bags, {}, progress));
  for (Tested& tested : all)
    follow_up.WriteBrier(*simple, *out.Add() = std::move(tested.prediction));
  return absl::OkStatus();
}

void WriteThresholds(const v1::ModelSignature& signature, v1::SplitResult& result) {
  const auto add = [&](const v1::Threshold& threshold) {
    result.add_thresholds(threshold.probability());
    result.set_threshold_method(threshold.method());
  };
  if (signature.has_threshold()) add(signature.threshold());
  std::ranges::for_each(signature.label_thresholds(), add);
}

void WriteAlgorithms(const Model& model, v1::SplitResult& result) {
  for (const Family& family : Families()) {
    if (model.HasMember(family.head)) result.add_algorithms(family.id);
  }
}

void Warn(const std::vector<std::string>& ids, absl::string_view what, v1::SplitResult& result) {
  if (ids.empty()) return;
  result.add_warnings(absl::StrCat(ids.size(), " of ", result.predictions_size(), " tested bags ",
                                   what, ": ", Listed(ids)));
}

}  // namespace

absl::StatusOr<v1::SplitResult> TestModel(const Model& model, const DataSet& data,
                                          const Targets& targets, const Split& split,
                                          std::span<const absl::string_view> instance_labels,
                                          Progress progress) {
  MILSERVE_ASSIGN_OR_RETURN(std::vector<Tested> all, TestBags(model, data, targets, split.test,
                                                              instance_labels, progress.Part(0.8)));
  v1::SplitResult result;
  result.set_repeat(split.repeat);
  result.set_fold(split.fold);
  WriteThresholds(model.signature(), result);
  WriteAlgorithms(model, result);
  const FollowUp follow_up(model, targets, split);
  follow_up.WriteSpan(result);
  std::vector<double> instance_scores;
  std::vector<uint8_t> instance_truth;
  std::vector<std::string> unfamiliar;
  std::vector<std::string> out_of_range;
  absl::Status first_fault;
  for (Tested& tested : all) {
    const uint32_t bag = tested.prediction.bag_index();
    v1::HeldOutPrediction& out = *result.add_predictions() = std::move(tested.prediction);
    out.set_bag_id(data.bag(bag).id);
    out.set_repeat(split.repeat);
    out.set_fold(split.fold);
    follow_up.WriteBrier(model, out);
    if (!tested.familiar) unfamiliar.push_back(out.bag_id());
    if (!tested.ranges.ok()) out_of_range.push_back(out.bag_id());
    first_fault.Update(tested.ranges);
    if (tested.instance_scores.empty()) continue;
    instance_scores.insert(instance_scores.end(), tested.instance_scores.begin(),
                           tested.instance_scores.end());
    instance_truth.insert(instance_truth.end(), instance_labels[bag].begin(),
                          instance_labels[bag].end());
  }
  MILSERVE_RETURN_IF_ERROR(CheckTimes(model, targets, split, result));
  if (const auto precision = Ranking(instance_scores, instance_truth).Measure().average_precision) {
    result.set_instance_average_precision(*precision);
  }
  Warn(unfamiliar, "lie far from all training data", result);
  Warn(out_of_range,
       absl::StrCat("were scored, although a prediction would refuse them (in the first, ",
                    first_fault.message(), ")"),
       result);
  MILSERVE_RETURN_IF_ERROR(TestSimpleModel(model, model.records().baseline(), data, targets,
                                           split.test, follow_up, *result.mutable_baseline(),
                                           progress.Part(0.1)));
  MILSERVE_RETURN_IF_ERROR(TestSimpleModel(model, model.records().covariates_alone(), data, targets,
                                           split.test, follow_up,
                                           *result.mutable_covariates_alone(), progress.Part(0.1)));
  return result;
}

}  // namespace milserve
