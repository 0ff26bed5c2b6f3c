#include "tests/core/simulated_study.h"

#include <cmath>
#include <numbers>
#include <numeric>

#include "absl/strings/str_cat.h"
#include "core/base/logistic.h"
#include "core/base/numbers.h"
#include "core/base/statistics.h"
#include "core/evaluation/chance.h"
#include "core/evaluation/folds.h"
#include "core/outcome/link.h"

namespace milserve {
namespace {

constexpr size_t kStudyFolds = 5;

double Exponential(Random& random) { return -std::log1p(-random.Uniform()); }

double Gaussian(Random& random) {
  const double radius = std::sqrt(2 * Exponential(random));
  return radius * std::cos(2 * std::numbers::pi * random.Uniform());
}

// From the true score of each output. Returns whether the outcome is a high one.
bool DrawOutcome(v1::Task task, const std::vector<double>& scores, Random& random,
                 LabelledBag& bag) {
  if (task == v1::TASK_CLASSES) {
    const std::vector<double> chances = Probabilities(scores);
    size_t label = 0;
    for (double rest = random.Uniform();
         label + 1 < chances.size() && (rest -= chances[label]) > 0;)
      ++label;
    bag.label = absl::StrCat(label);
    return label == 1;
  }
  if (task == v1::TASK_SURVIVAL) {
    const double time = Exponential(random) / std::exp(scores[0]);
    const double end = 0.2 + 3 * random.Uniform();
    bag.values = {std::min(time, end), 1.0 * (time <= end)};
    return time < 0.5;
  }
  bag.values.clear();
  for (const double score : scores) {
    bag.values.push_back(task == v1::TASK_REGRESSION ? score + Gaussian(random)
                                                     : random.Uniform() < Sigmoid(score));
  }
  return bag.values[0] > 0.5;
}

const v1::SurvivalTable& UnitHazard() {
  static const v1::SurvivalTable kTable = [] {
    v1::SurvivalTable table;
    for (int step = 0; step < 8; ++step) {
      table.add_times(0.2 * step);
      table.add_hazards(0.2 * step + 0.1);
    }
    return table;
  }();
  return kTable;
}

}  // namespace

std::optional<SimulatedStudy> SimulatedStudy::Draw(const StudyDesign& design, Random& random) {
  static constexpr float kInstance[] = {0};
  const bool sites = design.grouping == StudyDesign::kSites;
  // The share of a feature's variance that a group has in common.
  const double common = sites ? 0.2 : design.grouping == StudyDesign::kPatients ? 0.8 : 1;
  std::vector<LabelledBag> bags;
  std::vector<Features> features;
  for (size_t group = 0; group < design.groups; ++group) {
    Features shared;
    std::ranges::generate(shared, [&] { return Gaussian(random); });
    const double shift = (sites ? 0.5 * Gaussian(random) : 0) - 0.4;
    LabelledBag bag = {.id = "", .group = absl::StrCat(group), .instances = BagView(kInstance, 1)};
    const auto draw = [&](const Features& cause) {
      std::vector<double> scores(design.outputs);
      for (size_t k = 0; k < scores.size(); ++k) scores[k] = design.signal * cause[k] + shift;
      return DrawOutcome(design.task, scores, random, bag);
    };
    const double mean_extra = draw(shared) && !sites ? 2.5 : sites ? 6 : 1;
    const size_t size =
        design.grouping == StudyDesign::kOneBagEach
            ? 1
            : std::min(1.0 + sites + mean_extra * Exponential(random), sites ? 30.0 : 12.0);
    for (size_t i = 0; i < size; ++i) {
      Features& own = features.emplace_back();
      for (size_t k = 0; k < kFeatures; ++k)
        own[k] = std::sqrt(common) * shared[k] +
                 (common < 1 ? std::sqrt(1 - common) * Gaussian(random) : 0);
      if (sites) draw(own);
      bag.id = absl::StrCat(bags.size());
      bags.push_back(bag);
    }
  }
  Study study;
  study.outcome.set_task(design.task);
  for (size_t k = 0; design.task != v1::TASK_CLASSES && k < design.outputs; ++k)
    study.outcome.add_names(absl::StrCat("outcome", k));
  DataSet data = *DataSet::Create(std::move(bags), {}, "", std::move(study));
  absl::StatusOr<Targets> targets = Targets::Find(data);
  if (!targets.ok() || targets->outputs() != design.outputs ||
      targets->FindScarcest(data, data.All()).groups < (design.cross_validated ? kStudyFolds : 2)) {
    return std::nullopt;
  }
  return SimulatedStudy(design, std::move(data), *std::move(targets), std::move(features));
}

SimulatedStudy::SimulatedStudy(const StudyDesign& design, DataSet data, Targets targets,
                               std::vector<Features> features)
    : design_(design),
      data_(std::move(data)),
      targets_(std::move(targets)),
      features_(std::move(features)) {
  if (design.task == v1::TASK_SURVIVAL)
    brier_ = IntegratedBrier::Create(targets_.Times(data_.All()), {0.1, 1.4});
}

std::vector<SimulatedStudy::Features> SimulatedStudy::Learn(const BagIndexes& bags,
                                                            size_t used) const {
  std::vector<Features> model(design_.outputs);
  for (size_t output = 0; output < model.size(); ++output) {
    Features& weights = model[output];
    if (design_.cross_validated) {
      const std::vector<double> responses = RankResponses(targets_, output, bags);
      const double centre = MeanOf(responses);
      for (size_t i = 0; i < bags.size(); ++i) {
        for (size_t k = 0; k < used; ++k)
          weights[k] += (responses[i] - centre) * features_[bags[i]][k];
      }
    } else {
      weights[output] = 1;
      weights[used - 1] = used < kFeatures ? 0.7 : 0.3;
    }
    const double length =
        std::sqrt(std::inner_product(weights.begin(), weights.end(), weights.begin(), 1e-12));
    for (double& weight : weights) weight *= std::max(0.8 * design_.signal, 0.5) / length;
  }
  return model;
}

v1::HeldOutPrediction SimulatedStudy::Predict(const std::vector<Features>& model,
                                              uint32_t bag) const {
  std::vector<double> scores(model.size());
  for (size_t k = 0; k < scores.size(); ++k)
    scores[k] = std::inner_product(model[k].begin(), model[k].end(), features_[bag].begin(), -0.2);
  v1::HeldOutPrediction one;
  one.set_bag_index(bag);
  one.set_group(data_.group(bag));
  if (design_.task == v1::TASK_CLASSES) {
    const std::vector<double> chances = Probabilities(scores);
    Append(chances, one.mutable_probabilities());
    one.set_true_class(targets_.classes().of_bag[bag]);
    one.set_predicted_class(std::ranges::max_element(chances) - chances.begin());
    return one;
  }
  Append(targets_.Row(bag), one.mutable_truth());
  if (design_.task == v1::TASK_MULTILABEL) {
    for (const double score : scores) one.add_probabilities(Sigmoid(score));
  } else if (design_.task == v1::TASK_REGRESSION) {
    one.set_value(scores[0]);
    for (const double side : {-2, 2}) one.add_interval(scores[0] + side);
  } else {
    one.set_risk(scores[0]);
    one.set_high_risk(scores[0] > -0.2);
    if (brier_) one.set_brier(brier_->Of(UnitHazard(), scores[0], TimeOf(one)));
  }
  return one;
}

v1::SplitResult SimulatedStudy::Test(const SimulatedStudy& teacher, const BagIndexes& train,
                                     const BagIndexes& test) const {
  const std::vector<Features> model = teacher.Learn(train, kFeatures);
  const std::vector<Features> baseline = teacher.Learn(train, 4);
  v1::SplitResult result;
  for (const uint32_t bag : test) {
    *result.add_predictions() = Predict(model, bag);
    *result.add_baseline() = Predict(baseline, bag);
  }
  return result;
}

std::vector<v1::SplitResult> SimulatedStudy::Evaluate(Random& random) const {
  if (!design_.cross_validated) return {Test(*this, {}, data_.All())};
  const std::vector<uint32_t> folds =
      DrawFolds(data_, targets_, data_.All(), kStudyFolds, Random(random.Next()));
  std::vector<v1::SplitResult> results(kStudyFolds);
  for (size_t fold = 0; fold < kStudyFolds; ++fold) {
    Split split;
    for (const uint32_t bag : data_.All())
      (folds[bag] == fold ? split.test : split.train).push_back(bag);
    results[fold] = Test(*this, split.train, split.test);
  }
  return results;
}

v1::SplitResult SimulatedStudy::TestOn(const SimulatedStudy& other, Random& random) const {
  const std::vector<uint32_t> folds =
      DrawFolds(data_, targets_, data_.All(), kStudyFolds, Random(random.Next()));
  const size_t left_out = random.Below(kStudyFolds);
  BagIndexes train = data_.All();
  std::erase_if(train, [&](uint32_t bag) { return folds[bag] == left_out; });
  return other.Test(*this, train, other.data_.All());
}

}  // namespace milserve
