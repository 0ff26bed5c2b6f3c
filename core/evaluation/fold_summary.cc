#include "core/evaluation/fold_summary.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/base/parallel.h"
#include "core/base/random.h"
#include "core/base/statistics.h"
#include "core/base/status.h"
#include "core/evaluation/intervals.h"

namespace milserve {
namespace {

class FoldMeasurers {
 public:
  FoldMeasurers(v1::Task task, const std::vector<Predictions>& folds) {
    Predictions all;
    for (const Predictions& fold : folds) {
      of_folds_.push_back(Measurer::Create(task, fold));
      all.insert(all.end(), fold.begin(), fold.end());
    }
    pooled_ = Measurer::Create(task, std::move(all));
  }

  Measurer::Main MainFigure() const { return pooled_->MainFigure(); }

  // `weights` has an entry for each prediction, fold after fold.
  std::vector<FigureValues> MeasureFolds(std::span<const uint32_t> weights) const {
    std::vector<FigureValues> values;
    values.reserve(of_folds_.size());
    for (const auto& fold : of_folds_) {
      values.push_back(fold->Measure(weights.first(fold->size())));
      weights = weights.subspan(fold->size());
    }
    return values;
  }

  // The means over the folds, and the pooled figures.
  std::array<FigureValues, 2> Measure(std::span<const uint32_t> weights) const {
    const std::vector<FigureValues> of_folds = MeasureFolds(weights);
    const FigureValues pooled = of_folds.size() == 1 ? of_folds[0] : pooled_->Measure(weights);
    FigureValues mean;
    for (size_t field = 1; field < mean.size(); ++field) {
      std::vector<std::optional<Measured>> figures;
      figures.reserve(of_folds.size());
      for (const FigureValues& fold : of_folds) figures.push_back(fold[field]);
      mean[field] = MeanOfFigures(figures);
    }
    constexpr int kCalibration = v1::Figures::kCalibrationErrorFieldNumber;
    mean[kCalibration] = pooled[kCalibration];
    return {mean, pooled};
  }

 private:
  std::vector<std::unique_ptr<const Measurer>> of_folds_;
  std::unique_ptr<const Measurer> pooled_;
};

// In cross-validation each bag also trains the other folds' models. Where those learn mostly noise,
// that nearly doubles a figure's variance; where they learn the same truth, it adds little.
double CrossValidationFactor(size_t folds, double main, double chance) {
  const double skill = std::clamp((main - chance) / (1 - chance), 0.0, 1.0);
  return folds > 1 ? 1 + 0.8 * (1 - skill) * (1 - skill) : 1;
}

}  // namespace

absl::StatusOr<FoldSummary> FoldSummary::Create(v1::Task task,
                                                const std::vector<Predictions>& folds,
                                                Progress progress, size_t most_samples) {
  const FoldMeasurers measurers(task, folds);
  // The positions of each group's predictions.
  std::map<uint32_t, std::vector<uint32_t>> by_group;
  uint32_t count = 0;
  size_t numbers = 0;
  for (const Predictions& fold : folds) {
    for (const v1::HeldOutPrediction* prediction : fold) {
      by_group[prediction->group()].push_back(count++);
      numbers += 4 + prediction->probabilities_size();
    }
  }
  FoldSummary summary;
  summary.samples_.resize(std::clamp<size_t>(50'000'000 / numbers, 40, most_samples));
  MILSERVE_RETURN_IF_ERROR(ParallelFor(summary.samples_.size(), [&](size_t sample) {
    Random random = Random(0).Fork(sample);
    std::vector<uint32_t> draws(by_group.size());
    for (size_t draw = 0; draw < draws.size(); ++draw) ++draws[random.Below(draws.size())];
    std::vector<uint32_t> weights(count);
    for (size_t i = 0; const auto& [group, positions] : by_group) {
      for (const uint32_t position : positions) weights[position] = draws[i];
      ++i;
    }
    summary.samples_[sample] = measurers.Measure(weights);
    return progress.Check();
  }));

  const std::vector<uint32_t> once(count, 1);
  summary.found_ = measurers.Measure(once);
  summary.of_folds_ = measurers.MeasureFolds(once);
  summary.main_ = measurers.MainFigure();
  summary.groups_ = by_group.size();
  Mean size;
  for (const auto& [group, positions] : by_group) size.Add(positions.size(), positions.size());
  summary.redundancy_ = *size.Get();
  const auto [field, name, chance] = summary.main_;
  summary.inflation_ = CrossValidationFactor(
      folds.size(), summary.Value(summary.Usual(field), field).value_or(chance), chance);
  return summary;
}

v1::Figures FoldSummary::Figures(Over over, double inflation) const {
  v1::Figures figures;
  for (int field = 1; field < std::ssize(found_[over]); ++field) {
    if (!found_[over][field]) continue;
    const auto [value, cases] = *found_[over][field];
    const auto [low, high] =
        IntervalOf(field, value,
                   {inflation * Variance(nullptr, over, field), cases / redundancy_ / inflation,
                    Value(kPooled, field).value_or(value)});
    v1::Figure& figure = FigureOf(figures, field);
    figure.set_value(value);
    figure.set_low(std::min(low, value));
    figure.set_high(std::max(high, value));
  }
  return figures;
}

v1::Figures FoldSummary::OfFold(size_t fold) const {
  v1::Figures figures;
  for (int field = 1; field < std::ssize(of_folds_[fold]); ++field) {
    if (const auto& found = of_folds_[fold][field])
      FigureOf(figures, field).set_value(found->value);
  }
  return figures;
}

std::optional<double> FoldSummary::Value(Over over, int field) const {
  const std::optional<Measured>& found = found_[over][field];
  return found ? std::optional(found->value) : std::nullopt;
}

double FoldSummary::VarianceOfLead(const FoldSummary& rival, Over over, int field) const {
  return Variance(&rival, over, field);
}

double FoldSummary::Variance(const FoldSummary* rival, Over over, int field) const {
  const auto in_samples = [&](Over which) {
    std::vector<double> defined;
    for (size_t i = 0; i < samples_.size(); ++i) {
      const std::optional<Measured>& own = samples_[i][which][field];
      const std::optional<Measured> other =
          rival != nullptr ? rival->samples_[i][which][field] : Measured{};
      if (own && other) defined.push_back(own->value - other->value);
    }
    return std::pow(DeviationOf(defined), 2);
  };
  // Resampling can leave a small fold with next to nothing, and its figure then jumps about far
  // more than it would on new bags. So the variance of the pooled figure bounds that of the mean.
  const double pooled = in_samples(kPooled);
  return over == kPooled ? pooled : std::clamp(in_samples(kMean), pooled, 1.5 * pooled);
}

v1::Figure& FigureOf(v1::Figures& figures, int field) {
  return static_cast<v1::Figure&>(*figures.GetReflection()->MutableMessage(
      &figures, figures.GetDescriptor()->FindFieldByNumber(field)));
}

std::vector<Predictions> FoldsOf(std::span<const v1::SplitResult> results,
                                 const PredictionList& (v1::SplitResult::*which)() const) {
  std::vector<Predictions> folds;
  for (const v1::SplitResult& result : results) {
    const PredictionList& list = (result.*which)();
    if (list.empty()) return {};
    folds.emplace_back(list.pointer_begin(), list.pointer_end());
  }
  return folds;
}

BagIndexes TestedBags(std::span<const Predictions> folds) {
  BagIndexes tested;
  for (const Predictions& fold : folds) {
    for (const v1::HeldOutPrediction* one : fold) tested.push_back(one->bag_index());
  }
  std::ranges::sort(tested);
  tested.erase(std::ranges::unique(tested).begin(), tested.end());
  return tested;
}

}  // namespace milserve
