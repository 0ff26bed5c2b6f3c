#include "core/evaluation/measurer.h"

#include <algorithm>
#include <cmath>

#include "core/base/statistics.h"
#include "core/evaluation/metrics.h"

namespace milserve {
namespace {

using Figures = v1::Figures;

// A mean that knows how many cases it has.
class Share {
 public:
  void Add(double value, double weight) {
    mean_.Add(value, weight);
    cases_ += weight;
  }
  std::optional<Measured> Get(double worth = 1) const {
    return cases_ > 0 ? std::optional(Measured{*mean_.Get(), worth * cases_}) : std::nullopt;
  }

 private:
  Mean mean_;
  double cases_ = 0;
};

// Of the areas under one ranking's curves, or the means of several.
struct Areas {
  void Add(const Ranking& ranking, std::span<const uint32_t> weights) {
    const Ranking::Areas areas = ranking.Measure(weights);
    if (!areas.auc) return;
    aucs.emplace_back(Measured{*areas.auc, 2 * std::min(areas.positives, areas.negatives)});
    precisions.emplace_back(Measured{*areas.average_precision, areas.positives});
  }

  std::vector<std::optional<Measured>> aucs;
  std::vector<std::optional<Measured>> precisions;
};

// Probabilities near 1 tie once rounded; their odds do not.
double LogOdds(const v1::HeldOutPrediction& prediction, int label) {
  double others = 0;
  for (int other = 0; other < prediction.probabilities_size(); ++other) {
    if (other != label) others += prediction.probabilities(other);
  }
  return std::log(prediction.probabilities(label)) - std::log(others);
}

// With two classes, of the positive one alone, as is usual.
double SquaredError(const v1::HeldOutPrediction& prediction) {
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
      : Measurer(std::move(all)), classes_(predictions().front()->probabilities_size()) {
    for (size_t label = classes_ == 2; label < classes_; ++label) {
      std::vector<double> scores;
      std::vector<uint8_t> positive;
      for (const v1::HeldOutPrediction* prediction : predictions()) {
        scores.push_back(LogOdds(*prediction, label));
        positive.push_back(prediction->true_class() == label);
      }
      rankings_.emplace_back(scores, positive);
    }
  }

  Main MainFigure() const override { return {Figures::kAucFieldNumber, "AUC", 0.5}; }

 private:
  void AddFigures(std::span<const uint32_t> weights, FigureValues& values) const override {
    Share accuracy;
    Share brier;
    std::vector<Share> recalls(classes_);
    std::vector<Share> precisions(classes_);
    CalibrationError calibration;
    for (size_t i = 0; i < weights.size(); ++i) {
      const v1::HeldOutPrediction& prediction = *predictions()[i];
      const bool right = prediction.predicted_class() == prediction.true_class();
      accuracy.Add(right, weights[i]);
      recalls[prediction.true_class()].Add(right, weights[i]);
      precisions[prediction.predicted_class()].Add(right, weights[i]);
      brier.Add(SquaredError(prediction), weights[i]);
      const uint32_t label = classes_ == 2 ? 1 : prediction.predicted_class();
      calibration.Add(prediction.probabilities(label), prediction.true_class() == label,
                      weights[i]);
    }
    values[Figures::kAccuracyFieldNumber] = accuracy.Get();
    values[Figures::kBrierScoreFieldNumber] = brier.Get(2);
    if (const std::optional<double> error = calibration.Get()) {
      values[Figures::kCalibrationErrorFieldNumber] = {*error,
                                                       std::pow(calibration.Noise() + 1e-9, -2)};
    }
    std::vector<std::optional<Measured>> found;
    for (const Share& recall : recalls) {
      if (recall.Get()) found.push_back(recall.Get());
    }
    if (found.size() > 1) values[Figures::kBalancedAccuracyFieldNumber] = MeanOfFigures(found);
    Areas areas;
    for (const Ranking& ranking : rankings_) areas.Add(ranking, weights);
    values[Figures::kAucFieldNumber] = MeanOfFigures(areas.aucs);
    values[Figures::kAveragePrecisionFieldNumber] = MeanOfFigures(areas.precisions);
    if (classes_ != 2) return;
    values[Figures::kSensitivityFieldNumber] = recalls[1].Get();
    values[Figures::kSpecificityFieldNumber] = recalls[0].Get();
    values[Figures::kPositivePredictiveValueFieldNumber] = precisions[1].Get();
    values[Figures::kNegativePredictiveValueFieldNumber] = precisions[0].Get();
  }

  size_t classes_;
  // One for the positive class of two, else one for each class.
  std::vector<Ranking> rankings_;
};

class LabelMeasurer final : public Measurer {
 public:
  explicit LabelMeasurer(Predictions all) : Measurer(std::move(all)) {
    for (int label = 0; label < predictions().front()->probabilities_size(); ++label) {
      std::vector<double> scores;
      std::vector<uint8_t> positive;
      for (const v1::HeldOutPrediction* prediction : predictions()) {
        scores.push_back(prediction->probabilities(label));
        positive.push_back(prediction->truth(label) == 1);
      }
      rankings_.emplace_back(scores, positive);
    }
  }

  Main MainFigure() const override { return {Figures::kMacroAucFieldNumber, "macro AUC", 0.5}; }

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
    values[Figures::kMacroAucFieldNumber] = MeanOfFigures(areas.aucs);
    values[Figures::kMacroAveragePrecisionFieldNumber] = MeanOfFigures(areas.precisions);
  }

  std::vector<Ranking> rankings_;
};

template <typename Get>
auto Gather(const Predictions& predictions, Get get) {
  std::vector<decltype(get(*predictions.front()))> values;
  values.reserve(predictions.size());
  for (const v1::HeldOutPrediction* prediction : predictions) values.push_back(get(*prediction));
  return values;
}

class ValueMeasurer final : public Measurer {
 public:
  explicit ValueMeasurer(Predictions all)
      : Measurer(std::move(all)),
        truth_(Gather(predictions(), [](const auto& one) { return one.truth(0); })),
        values_(Gather(predictions(), [](const auto& one) { return one.value(); })),
        true_ranks_(truth_),
        ranks_(values_) {}

  Main MainFigure() const override {
    return {Figures::kSpearmanFieldNumber, "Spearman correlation", 0};
  }

 private:
  void AddFigures(std::span<const uint32_t> weights, FigureValues& values) const override {
    Mean centre;
    Share squared;
    Share absolute;
    Share covered;
    for (size_t i = 0; i < weights.size(); ++i) {
      const auto& interval = predictions()[i]->interval();
      centre.Add(truth_[i], weights[i]);
      squared.Add(std::pow(values_[i] - truth_[i], 2), weights[i]);
      absolute.Add(std::abs(values_[i] - truth_[i]), weights[i]);
      covered.Add(truth_[i] >= interval[0] && truth_[i] <= interval[1], weights[i]);
    }
    if (!centre.Get()) return;
    const auto [error, cases] = *squared.Get();
    values[Figures::kRmseFieldNumber] = {std::sqrt(error), cases};
    values[Figures::kMaeFieldNumber] = absolute.Get();
    values[Figures::kIntervalCoverageFieldNumber] = covered.Get();
    if (const auto r = Correlation(truth_, values_, weights)) {
      values[Figures::kPearsonFieldNumber] = {*r, cases};
    }
    if (const auto r =
            Correlation(true_ranks_.Measure(weights), ranks_.Measure(weights), weights)) {
      values[Figures::kSpearmanFieldNumber] = {*r, cases};
    }
    if (!Correlation(truth_, truth_, weights)) return;
    Mean variance;
    for (size_t i = 0; i < weights.size(); ++i) {
      variance.Add(std::pow(truth_[i] - *centre.Get(), 2), weights[i]);
    }
    values[Figures::kR2FieldNumber] = {1 - error / *variance.Get(), cases};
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
        concordance_(Gather(predictions(), TimeOf),
                     Gather(predictions(), [](const auto& one) { return one.risk(); })) {}

  Main MainFigure() const override { return {Figures::kCIndexFieldNumber, "concordance", 0.5}; }

 private:
  void AddFigures(std::span<const uint32_t> weights, FigureValues& values) const override {
    Share brier;
    double events = 0;
    for (size_t i = 0; i < weights.size(); ++i) {
      brier.Add(predictions()[i]->brier(), weights[i]);
      events += weights[i] * predictions()[i]->truth(1);
    }
    values[Figures::kIntegratedBrierScoreFieldNumber] = brier.Get(8);
    if (const auto index = concordance_.Measure(weights)) {
      values[Figures::kCIndexFieldNumber] = {*index, 3 * events};
    }
  }

  Concordance concordance_;
};

}  // namespace

std::optional<Measured> MeanOfFigures(std::span<const std::optional<Measured>> figures) {
  Mean mean;
  double count = 0;
  double inverse_cases = 0;
  for (const std::optional<Measured>& figure : figures) {
    if (!figure) continue;
    mean.Add(figure->value);
    ++count;
    inverse_cases += 1 / figure->cases;
  }
  if (count == 0) return std::nullopt;
  return Measured{*mean.Get(), count * count / inverse_cases};
}

std::unique_ptr<const Measurer> Measurer::Create(v1::Task task, Predictions predictions) {
  switch (task) {
    case v1::TASK_MULTILABEL:
      return std::make_unique<LabelMeasurer>(std::move(predictions));
    case v1::TASK_REGRESSION:
      return std::make_unique<ValueMeasurer>(std::move(predictions));
    case v1::TASK_SURVIVAL:
      return std::make_unique<RiskMeasurer>(std::move(predictions));
    default:
      return std::make_unique<ClassMeasurer>(std::move(predictions));
  }
}

FigureValues Measurer::Measure(std::span<const uint32_t> weights) const {
  Share top1_hits;
  Share false_flags;
  Share flag_hits;
  for (size_t i = 0; i < size(); ++i) {
    const v1::HeldOutPrediction* prediction = predictions_[i];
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

}  // namespace milserve
