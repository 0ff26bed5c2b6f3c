#include "core/selection/testing.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "core/base/parallel.h"
#include "core/base/status.h"
#include "core/model/localize.h"
#include "core/selection/metrics.h"

namespace milserve {
namespace {

struct Answer {
  Classification classification;
  // Empty unless the bag has instance labels.
  std::vector<float> instance_scores = {};
};

absl::StatusOr<Answer> Ask(const Model& model, BagView bag, bool localize, Progress progress) {
  if (!localize) {
    MILSERVE_ASSIGN_OR_RETURN(Classification classification, Classify(model, bag, progress));
    return Answer{std::move(classification)};
  }
  MILSERVE_ASSIGN_OR_RETURN(Localization found, Localize(model, bag, {}, progress));
  return Answer{std::move(found.classification), std::move(found.instance_scores)};
}

void Warn(const std::vector<std::string>& ids, const char* what, v1::SplitResult& result) {
  constexpr size_t kShown = 5;
  if (ids.empty()) return;
  result.add_warnings(
      absl::StrCat(ids.size(), " of ", result.predictions_size(), " tested bags ", what, ": '",
                   absl::StrJoin(ids.begin(), ids.begin() + std::min(kShown, ids.size()), "', '"),
                   ids.size() > kShown ? "' and more" : "'"));
}

}  // namespace

absl::StatusOr<v1::SplitResult> TestModel(const Model& model, const DataSet& data,
                                          const Classes& classes, const Split& split,
                                          std::span<const absl::string_view> instance_labels,
                                          Progress progress) {
  const auto truth_of = [&](uint32_t bag) {
    return instance_labels.empty() ? "" : instance_labels[bag];
  };
  std::vector<Answer> answers(split.test.size());
  MILSERVE_RETURN_IF_ERROR(ParallelFor(answers.size(), [&](size_t i) {
    const LabelledBag& bag = data.bag(split.test[i]);
    absl::StatusOr<Answer> answer =
        Ask(model, bag.instances, !truth_of(split.test[i]).empty(), progress);
    MILSERVE_RETURN_IF_ERROR(Within(answer.status(), "bag '", bag.id, "'"));
    answers[i] = *std::move(answer);
    return progress.Advance(1.0 / answers.size());
  }));

  v1::SplitResult result;
  result.set_repeat(split.repeat);
  result.set_fold(split.fold);
  std::vector<double> instance_scores;
  std::vector<uint8_t> instance_truth;
  std::vector<std::string> seen;
  std::vector<std::string> unfamiliar;
  for (size_t i = 0; i < answers.size(); ++i) {
    const LabelledBag& bag = data.bag(split.test[i]);
    const auto& [classification, scores] = answers[i];
    v1::HeldOutPrediction& out = *result.add_predictions();
    out.set_bag_index(split.test[i]);
    out.set_bag_id(bag.id);
    out.set_repeat(split.repeat);
    out.set_fold(split.fold);
    out.set_true_class(classes.of_bag[split.test[i]]);
    out.set_predicted_class(classification.label);
    out.mutable_probabilities()->Add(classification.probabilities.begin(),
                                     classification.probabilities.end());
    if (model.WasTrainedOn(bag.fingerprint)) seen.push_back(bag.id);
    if (!classification.familiar) unfamiliar.push_back(bag.id);

    const absl::string_view truth = truth_of(split.test[i]);
    if (std::ranges::count(truth, 1) > 0)
      out.set_top1_hit(truth[std::ranges::max_element(scores) - scores.begin()] == 1);
    instance_scores.insert(instance_scores.end(), scores.begin(), scores.end());
    instance_truth.insert(instance_truth.end(), truth.begin(), truth.end());
  }
  if (const auto precision = Ranking(instance_scores, instance_truth).Measure().average_precision) {
    result.set_instance_average_precision(*precision);
  }
  Warn(seen,
       "have the same features as bags that the model was trained on, so the figures are too good",
       result);
  Warn(unfamiliar, "lie far from all training data", result);
  return result;
}

}  // namespace milserve
