#include "core/evaluation/measurer.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "core/base/statistics.h"
#include "core/evaluation/metrics.h"

namespace milserve {
namespace {

using Figures = v1::Figures;
using HeldOut = v1::HeldOutPrediction;

template <typename Get>
auto Gather(const Predictions& predictions, Get get) {
  std::vector<std::decay_t<std::invoke_result_t<Get, const HeldOut&>>> values;
  values.reserve(predictions.size());
  for (const HeldOut* prediction : predictions) values.push_back(std::invoke(get, *prediction));
  return values;
}

std::vector<double> ScoresOfOutput(const Predictions& predictions, size_t output) {
  return Gather(predictions, [&](const HeldOut& one) { return ScoreOf(one, output); });
}

Cases Times(double factor, Cases cases) { return {factor * cases.least, factor * cases.most}; }

// The means over several rankings of the areas under their curves.
struct Areas {
  void Add(const Ranking& ranking, std::span<const uint32_t> weights) {
    const Ranking::Areas areas = ranking.Measure(weights);
    auc.Add(areas.auc);
    precision.Add(areas.average_precision);
  }

  Mean auc;
  Mean precision;
};

// Their cases. Rankings of the same bags are not independent, so `all` bounds them.
struct AreaCases {
  void Add(Cases positive, Cases negative) {
    if (positive.most == 0 || negative.most == 0) return;
    aucs.push_back(
        {2 * std::min(positive.least, negative.least), 2 * std::min(positive.most, negative.most)});
    precisions.push_back(positive);
  }
  static Cases Bounded(std::span<const Cases> each, Cases all) {
    const Cases mean = CasesOfMean(each);
    return {std::min(mean.least, 2 * all.least), std::min(mean.most, 2 * all.most)};
  }

  std::vector<Cases> aucs;
  std::vector<Cases> precisions;
};

// With two classes, of the positive one alone, as is usual.
double SquaredError(const HeldOut& prediction) {
  const int classes = prediction.probabilities_size();
  double sum = 0;
  for (int label = classes == 2; label < classes; ++label) {
    const double miss =
        prediction.probabilities(label) - (label == static_cast<int>(prediction.true_class()));
    sum += miss * miss;
  }
  return sum;
}

class ClassMeasurer final : public Measurer {
 public:
  explicit ClassMeasurer(Predictions all)
      : Measurer(std::move(all)),
        classes_(predictions().front()->probabilities_size()),
        errors_(Gather(predictions(), SquaredError)) {
    for (size_t label = classes_ == 2; label < classes_; ++label) {
      rankings_.emplace_back(ScoresOfOutput(predictions(), rankings_.size()),
                             Gather(predictions(), [&](const HeldOut& one) -> uint8_t {
                               return one.true_class() == label;
                             }));
    }
  }

 private:
  CalibrationError Calibrate(std::span<const uint32_t> weights) const {
    CalibrationError calibration;
    for (size_t i = 0; i < weights.size(); ++i) {
      const HeldOut& one = *predictions()[i];
      const uint32_t label = classes_ == 2 ? 1 : one.predicted_class();
      calibration.Add(one.probabilities(label), one.true_class() == label, weights[i]);
    }
    return calibration;
  }

  void AddFigures(std::span<const uint32_t> weights, FigureValues& values) const override {
    Mean accuracy;
    Mean brier;
    std::vector<Mean> recalls(classes_);
    std::vector<Mean> precisions(classes_);
    for (size_t i = 0; i < weights.size(); ++i) {
      const HeldOut& one = *predictions()[i];
      const bool right = one.predicted_class() == one.true_class();
      accuracy.Add(right, weights[i]);
      recalls[one.true_class()].Add(right, weights[i]);
      precisions[one.predicted_class()].Add(right, weights[i]);
      brier.Add(errors_[i], weights[i]);
    }
    values[Figures::kAccuracyFieldNumber] = accuracy.Get();
    values[Figures::kBrierScoreFieldNumber] = brier.Get();
    values[Figures::kCalibrationErrorFieldNumber] = Calibrate(weights).Get();
    Areas areas;
    for (const Ranking& ranking : rankings_) areas.Add(ranking, weights);
    values[Figures::kAucFieldNumber] = areas.auc.Get();
    values[Figures::kAveragePrecisionFieldNumber] = areas.precision.Get();
    Mean balanced;
    for (const Mean& recall : recalls) balanced.Add(recall.Get());
    if (areas.auc.Get()) values[Figures::kBalancedAccuracyFieldNumber] = balanced.Get();
    if (classes_ != 2) return;
    values[Figures::kSensitivityFieldNumber] = recalls[1].Get();
    values[Figures::kSpecificityFieldNumber] = recalls[0].Get();
    values[Figures::kPositivePredictiveValueFieldNumber] = precisions[1].Get();
    values[Figures::kNegativePredictiveValueFieldNumber] = precisions[0].Get();
  }

  void RefineCases(FigureCases& cases) const override {
    const auto count = [&](uint32_t (HeldOut::*which)() const, uint32_t label, bool is = true) {
      return CountCases(predictions(),
                        [&](const HeldOut& one) { return ((one.*which)() == label) == is; });
    };
    const Cases all = cases[Figures::kAccuracyFieldNumber];
    std::vector<Cases> recalls;
    AreaCases areas;
    for (uint32_t label = 0; label < classes_; ++label) {
      recalls.push_back(count(&HeldOut::true_class, label));
      if (classes_ > 2 || label == 1)
        areas.Add(recalls.back(), count(&HeldOut::true_class, label, false));
    }
    cases[Figures::kBalancedAccuracyFieldNumber] = CasesOfMean(recalls);
    cases[Figures::kAucFieldNumber] = AreaCases::Bounded(areas.aucs, all);
    cases[Figures::kAveragePrecisionFieldNumber] = AreaCases::Bounded(areas.precisions, all);
    // One large group that is badly missed is easily absent from a sample.
    cases[Figures::kBrierScoreFieldNumber] =
        Times((classes_ == 2 ? 3 : 2) * std::sqrt(all.least / all.most), all);
    const double noise = Calibrate(std::vector<uint32_t>(size(), 1)).Noise() + 1e-9;
    cases[Figures::kCalibrationErrorFieldNumber] = Times(1 / (noise * noise * size()), all);
    cases[Figures::kSensitivityFieldNumber] = recalls[1];
    cases[Figures::kSpecificityFieldNumber] = recalls[0];
    cases[Figures::kPositivePredictiveValueFieldNumber] = count(&HeldOut::predicted_class, 1);
    cases[Figures::kNegativePredictiveValueFieldNumber] = count(&HeldOut::predicted_class, 0);
  }

  double LargestError() const override { return classes_ == 2 ? 1 : 2; }

  size_t classes_;
  std::vector<double> errors_;
  // One for the positive class of two, else one for each class.
  std::vector<Ranking> rankings_;
};

class LabelMeasurer final : public Measurer {
 public:
  explicit LabelMeasurer(Predictions all) : Measurer(std::move(all)) {
    for (int label = 0; label < predictions().front()->probabilities_size(); ++label) {
      rankings_.emplace_back(ScoresOfOutput(predictions(), label),
                             Gather(predictions(), [&](const HeldOut& one) -> uint8_t {
                               return one.truth(label) == 1;
                             }));
    }
  }

 private:
  void AddFigures(std::span<const uint32_t> weights, FigureValues& values) const override {
    Areas areas;
    std::vector<uint32_t> known(weights.size());
    for (size_t label = 0; label < rankings_.size(); ++label) {
      for (size_t i = 0; i < known.size(); ++i) {
        known[i] = std::isnan(predictions()[i]->truth(label)) ? 0 : weights[i];
      }
      areas.Add(rankings_[label], known);
    }
    values[Figures::kMacroAucFieldNumber] = areas.auc.Get();
    values[Figures::kMacroAveragePrecisionFieldNumber] = areas.precision.Get();
  }

  void RefineCases(FigureCases& cases) const override {
    const Cases all = cases[Figures::kMacroAucFieldNumber];
    AreaCases areas;
    for (size_t label = 0; label < rankings_.size(); ++label) {
      const auto count = [&](double value) {
        return CountCases(predictions(),
                          [&](const HeldOut& one) { return one.truth(label) == value; });
      };
      areas.Add(count(1), count(0));
    }
    cases[Figures::kMacroAucFieldNumber] = AreaCases::Bounded(areas.aucs, all);
    cases[Figures::kMacroAveragePrecisionFieldNumber] = AreaCases::Bounded(areas.precisions, all);
  }

  std::vector<Ranking> rankings_;
};

class ValueMeasurer final : public Measurer {
 public:
  explicit ValueMeasurer(Predictions all)
      : Measurer(std::move(all)),
        truth_(Gather(predictions(), [](const HeldOut& one) { return one.truth(0); })),
        values_(Gather(predictions(), &HeldOut::value)),
        true_ranks_(truth_),
        ranks_(values_) {}

 private:
  void AddFigures(std::span<const uint32_t> weights, FigureValues& values) const override {
    Mean centre;
    Mean squared;
    Mean absolute;
    Mean covered;
    for (size_t i = 0; i < weights.size(); ++i) {
      const auto& interval = predictions()[i]->interval();
      centre.Add(truth_[i], weights[i]);
      squared.Add(std::pow(values_[i] - truth_[i], 2), weights[i]);
      absolute.Add(std::abs(values_[i] - truth_[i]), weights[i]);
      covered.Add(truth_[i] >= interval[0] && truth_[i] <= interval[1], weights[i]);
    }
    if (!centre.Get()) return;
    values[Figures::kRmseFieldNumber] = std::sqrt(*squared.Get());
    values[Figures::kMaeFieldNumber] = absolute.Get();
    values[Figures::kIntervalCoverageFieldNumber] = covered.Get();
    values[Figures::kPearsonFieldNumber] = Correlation(truth_, values_, weights);
    values[Figures::kSpearmanFieldNumber] =
        Correlation(true_ranks_.Measure(weights), ranks_.Measure(weights), weights);
    if (!Correlation(truth_, truth_, weights)) return;
    const double mean = *centre.Get();
    Mean variance;
    for (size_t i = 0; i < weights.size(); ++i)
      variance.Add(std::pow(truth_[i] - mean, 2), weights[i]);
    values[Figures::kR2FieldNumber] = 1 - *squared.Get() / *variance.Get();
  }

  double LargestError() const override {
    const auto [least_true, most_true] = std::ranges::minmax(truth_);
    const auto [least, most] = std::ranges::minmax(values_);
    return std::max(most, most_true) - std::min(least, least_true);
  }

  std::vector<double> truth_;
  std::vector<double> values_;
  Ranks true_ranks_;
  Ranks ranks_;
};

class RiskMeasurer final : public Measurer {
 public:
  explicit RiskMeasurer(Predictions all)
      : Measurer(std::move(all)),
        concordance_(Gather(predictions(), TimeOf), Gather(predictions(), &HeldOut::risk)) {}

 private:
  void AddFigures(std::span<const uint32_t> weights, FigureValues& values) const override {
    Mean brier;
    for (size_t i = 0; i < weights.size(); ++i) {
      if (predictions()[i]->has_brier()) brier.Add(predictions()[i]->brier(), weights[i]);
    }
    values[Figures::kIntegratedBrierScoreFieldNumber] = brier.Get();
    values[Figures::kCIndexFieldNumber] = concordance_.Measure(weights);
  }

  void RefineCases(FigureCases& cases) const override {
    Cases& brier = cases[Figures::kIntegratedBrierScoreFieldNumber];
    brier = Times(8, brier);
    cases[Figures::kCIndexFieldNumber] =
        Times(3, CountCases(predictions(), [](const HeldOut& one) { return TimeOf(one).event; }));
  }

  Concordance concordance_;
};

}  // namespace

Cases CasesOfMean(std::span<const Cases> all) {
  double count = 0;
  Cases inverse;
  for (const Cases& one : all) {
    if (one.most == 0) continue;
    ++count;
    inverse.least += 1 / one.least;
    inverse.most += 1 / one.most;
  }
  return count == 0 ? Cases() : Cases{count * count / inverse.least, count * count / inverse.most};
}

Cases CountCases(const Predictions& predictions, absl::FunctionRef<bool(const HeldOut&)> counts) {
  std::unordered_map<uint32_t, double> groups;
  std::unordered_map<uint32_t, double> bags;
  double total = 0;
  Cases squares;
  for (const HeldOut* one : predictions) {
    if (!counts(*one)) continue;
    ++total;
    squares.least += 2 * groups[one->group()]++ + 1;
    squares.most += 2 * bags[one->bag_index()]++ + 1;
  }
  return total == 0 ? Cases() : Cases{total * total / squares.least, total * total / squares.most};
}

double ScoreOf(const HeldOut& prediction, size_t output) {
  if (prediction.probabilities().empty()) return prediction.value() + prediction.risk();
  if (!prediction.truth().empty()) return prediction.probabilities(output);
  // Probabilities near 1 tie once rounded; their odds do not.
  const int label = prediction.probabilities_size() == 2 ? 1 : output;
  double others = 0;
  for (int other = 0; other < prediction.probabilities_size(); ++other) {
    if (other != label) others += prediction.probabilities(other);
  }
  return std::log(prediction.probabilities(label)) - std::log(others);
}

std::unique_ptr<const Measurer> Measurer::Create(v1::Task task, Predictions predictions) {
  switch (TaskOf(task).form) {
    case TaskKind::kLabels:
      return std::make_unique<LabelMeasurer>(std::move(predictions));
    case TaskKind::kNumber:
      return std::make_unique<ValueMeasurer>(std::move(predictions));
    case TaskKind::kTime:
      return std::make_unique<RiskMeasurer>(std::move(predictions));
    default:
      return std::make_unique<ClassMeasurer>(std::move(predictions));
  }
}

FigureValues Measurer::Measure(std::span<const uint32_t> weights) const {
  Mean top1_hits;
  Mean false_flags;
  Mean flag_hits;
  for (size_t i = 0; i < size(); ++i) {
    const HeldOut* prediction = predictions_[i];
    const double weight = weights[i];
    if (prediction->has_top1_hit()) top1_hits.Add(prediction->top1_hit(), weight);
    if (prediction->has_false_flag()) false_flags.Add(prediction->false_flag(), weight);
    if (prediction->has_flag_hit()) flag_hits.Add(prediction->flag_hit(), weight);
  }
  FigureValues values;
  values[Figures::kTop1HitRateFieldNumber] = top1_hits.Get();
  values[Figures::kFalseFlagRateFieldNumber] = false_flags.Get();
  values[Figures::kFlagHitRateFieldNumber] = flag_hits.Get();
  AddFigures(weights, values);
  return values;
}

FigureCases Measurer::Count() const {
  const auto having = [&](bool (HeldOut::*has)() const) {
    return CountCases(predictions_, [&](const HeldOut& one) { return (one.*has)(); });
  };
  FigureCases cases;
  cases.fill(CountCases(predictions_, [](const HeldOut& /*one*/) { return true; }));
  cases[Figures::kTop1HitRateFieldNumber] = having(&HeldOut::has_top1_hit);
  cases[Figures::kFalseFlagRateFieldNumber] = having(&HeldOut::has_false_flag);
  cases[Figures::kFlagHitRateFieldNumber] = having(&HeldOut::has_flag_hit);
  RefineCases(cases);
  return cases;
}

}  // namespace milserve
