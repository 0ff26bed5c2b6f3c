#include "core/selection/recalibration.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/base/logistic.h"
#include "core/base/parallel.h"
#include "core/base/statistics.h"
#include "core/base/status.h"
#include "core/evaluation/overlap.h"
#include "core/model/classify.h"
#include "core/novelty/novelty_fit.h"
#include "core/outcome/site_bags.h"
#include "core/outcome/threshold.h"
#include "core/selection/doubts.h"
#include "core/selection/rescaling.h"

namespace milserve {
namespace {

absl::StatusOr<std::vector<SiteBag>> ScoreSiteBags(const Model& model, const DataSet& data,
                                                   std::span<const uint32_t> bags,
                                                   Progress progress) {
  std::map<uint32_t, double> group_sizes;
  for (const uint32_t bag : bags) ++group_sizes[data.group(bag)];
  std::vector<SiteBag> scored(bags.size());
  MILSERVE_RETURN_IF_ERROR(ParallelForMany(bags.size(), [&](size_t i) {
    BagScorer scorer(model, progress, CovariatesOf(data, bags[i]));
    absl::Status status = scorer.Add(data.bag(bags[i]).instances);
    if (status.ok()) status = scorer.Finish().status();
    MILSERVE_RETURN_IF_ERROR(Within(status, "bag '", data.bag(bags[i]).id, "'"));
    scored[i] = {bags[i], scorer.Scores(), 1 / group_sizes.at(data.group(bags[i]))};
    return progress.Advance(1.0 / bags.size());
  }));
  return scored;
}

// The probability of each output: of the second of two classes, or of each class or label.
std::vector<double> ChancesOf(const Targets& targets, std::vector<double> scores) {
  if (scores.size() > 1 && TaskOf(targets).one_class()) return Probabilities(std::move(scores));
  for (double& score : scores) score = Sigmoid(score);
  return scores;
}

void WriteBrierScores(const v1::ModelData& model, const DataSet& data, const Targets& targets,
                      std::span<const SiteBag> bags, v1::Recalibration& out) {
  constexpr size_t kFolds = 10;
  std::map<uint32_t, size_t> fold_of;
  for (const SiteBag& bag : bags) fold_of.emplace(data.group(bag.index), fold_of.size() % kFolds);
  const double each = TaskOf(targets).one_class() ? targets.outputs() : 1;
  const auto add = [&](const SiteBag& bag, std::vector<double> scores, Mean& brier) {
    const std::vector<double> chances = ChancesOf(targets, std::move(scores));
    for (size_t k = 0; k < chances.size(); ++k) {
      const double error = chances[k] - targets.Values(k, {&bag.index, 1}).front();
      if (!std::isnan(error)) brier.Add(each * error * error);
    }
  };
  Mean before;
  Mean after;
  for (size_t fold = 0; fold < std::min(kFolds, fold_of.size()); ++fold) {
    std::vector<SiteBag> others;
    std::vector<SiteBag> own;
    for (const SiteBag& bag : bags)
      (fold_of[data.group(bag.index)] == fold ? own : others).push_back(bag);
    const Rescaling rescaling = FitRescaling(model, targets, others);
    for (const SiteBag& bag : own) {
      add(bag, bag.scores, before);
      add(bag, rescaling.Apply(bag.scores), after);
    }
  }
  out.set_brier_before(*before.Get());
  out.set_brier_after(*after.Get());
}

// The shift is about whole bags, so the scores of instances take only the slope.
void RescaleScores(const Rescaling& rescaling, v1::ModelData& model) {
  const double slope = rescaling.slope;
  for (int k = 0; k < model.scores_size(); ++k) {
    v1::ClassScore& score = *model.mutable_scores(k);
    score.set_instance_intercept(
        slope * (score.has_instance_intercept() ? score.instance_intercept() : score.intercept()));
    score.set_slope(slope * score.slope());
    score.set_intercept(rescaling.Apply(k, score.intercept()));
    for (double& weight : *score.mutable_covariate_weights()) weight *= slope;
    if (score.has_flag_above()) score.set_flag_above(slope * score.flag_above());
    if (score.has_flag_below()) score.set_flag_below(slope * score.flag_below());
    score.set_flag_above_growth(slope * score.flag_above_growth());
    score.set_flag_below_growth(slope * score.flag_below_growth());
  }
  for (v1::ScoreRange& range : *model.mutable_card()->mutable_instance_score_ranges()) {
    range.set_low(slope * range.low());
    range.set_high(slope * range.high());
  }
}

}  // namespace

absl::Status CheckCanRecalibrate(const DataSet& data, const Targets& targets,
                                 std::span<const uint32_t> bags) {
  constexpr size_t kLeastGroups = 4;
  constexpr char kAdvice[] = "; a few dozen bags, as they come at the site, are enough";
  const std::vector<std::string>& classes = targets.classes().names;
  for (size_t k = 0; k < classes.size(); ++k) {
    if (std::ranges::any_of(bags, [&](uint32_t bag) { return targets.classes().of_bag[bag] == k; }))
      continue;
    return Invalid("recalibration needs bags of every class, and none is of the class '",
                   classes[k], "'", kAdvice);
  }
  for (size_t k = 0; TaskOf(targets).labels() && k < targets.outputs(); ++k) {
    const std::vector<double> values = targets.Values(k, bags);
    if (std::ranges::count(values, 1) > 0 && std::ranges::count(values, 0) > 0) continue;
    return Invalid("recalibration needs bags with and without the label '", targets.names()[k], "'",
                   kAdvice);
  }
  if (TaskOf(targets).timed() && targets.CountEvents(bags) == 0)
    return Invalid("recalibration needs bags with an event", kAdvice);
  if (data.CountGroups(bags) >= kLeastGroups) return absl::OkStatus();
  return Invalid("recalibration needs at least ", kLeastGroups,
                 data.grouped() ? " groups" : " bags", kAdvice);
}

absl::StatusOr<v1::ModelData> Recalibrate(v1::ModelData model, const DataSet& data,
                                          const Targets& targets, std::span<const uint32_t> bags,
                                          Progress progress) {
  MILSERVE_RETURN_IF_ERROR(CheckCanRecalibrate(data, targets, bags));
  MILSERVE_ASSIGN_OR_RETURN(const ModelPtr before, Model::Create(model));
  MILSERVE_ASSIGN_OR_RETURN(std::vector<SiteBag> scored,
                            ScoreSiteBags(*before, data, bags, progress));
  v1::Recalibration& record = *model.mutable_card()->mutable_recalibration() = {};
  record.set_dataset_id(data.id());
  record.set_bags(bags.size());
  if (targets.yes_or_no()) WriteBrierScores(model, data, targets, scored, record);
  // It was measured under the old threshold.
  model.mutable_card()->clear_inner_accuracy();

  const Rescaling rescaling = FitRescaling(model, targets, scored);
  RescaleScores(rescaling, model);
  std::vector<std::vector<double>> by_output(targets.outputs());
  for (SiteBag& bag : scored) {
    bag.scores = rescaling.Apply(bag.scores);
    for (size_t k = 0; k < by_output.size(); ++k) by_output[k].push_back(bag.scores[k]);
  }
  if (targets.yes_or_no()) FitSiteThresholds(targets, bags, by_output, model);
  RescaleInterval(targets, scored, model);
  WriteRuleOuts(data, targets, bags, by_output, model);
  MILSERVE_RETURN_IF_ERROR(AddTrainingBags(data, bags, model));
  if (model.has_novelty()) {
    MILSERVE_RETURN_IF_ERROR(MoveNoveltyScale(data, bags, *model.mutable_novelty(), progress));
    MILSERVE_RETURN_IF_ERROR(WriteRanges(data, bags, model, progress));
  } else {
    MILSERVE_RETURN_IF_ERROR(WriteFamiliarity(data, targets, bags, model, progress));
  }
  return model;
}

}  // namespace milserve
