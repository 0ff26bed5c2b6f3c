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

v1::Figure& FieldOf(v1::Figures& figures, int field) {
  return static_cast<v1::Figure&>(*figures.GetReflection()->MutableMessage(
      &figures, figures.GetDescriptor()->FindFieldByNumber(field)));
}

v1::Figures ToFigures(const FigureValues& values) {
  v1::Figures figures;
  for (size_t field = 1; field < values.size(); ++field) {
    if (values[field]) FieldOf(figures, field).set_value(values[field]->value);
  }
  return figures;
}

struct Measurement {
  std::vector<FigureValues> of_folds;
  FigureValues mean;
  FigureValues pooled;
};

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

  Measurement Measure(std::span<const uint32_t> weights) const {
    Measurement result;
    for (const auto& fold : of_folds_) result.of_folds.push_back(fold->Measure(weights));
    result.pooled = of_folds_.size() == 1 ? result.of_folds[0] : pooled_->Measure(weights);
    for (size_t field = 1; field < result.mean.size(); ++field) {
      std::vector<std::optional<Measured>> figures;
      figures.reserve(of_folds_.size());
      for (const FigureValues& fold : result.of_folds) figures.push_back(fold[field]);
      result.mean[field] = MeanOfFigures(figures);
    }
    constexpr int kCalibration = v1::Figures::kCalibrationErrorFieldNumber;
    result.mean[kCalibration] = result.pooled[kCalibration];
    return result;
  }

 private:
  std::vector<std::unique_ptr<const Measurer>> of_folds_;
  std::unique_ptr<const Measurer> pooled_;
};

double VarianceOf(const std::vector<Measurement>& samples, FigureValues Measurement::* which,
                  size_t field) {
  std::vector<double> defined;
  for (const Measurement& sample : samples) {
    if (const auto& figure = (sample.*which)[field]) defined.push_back(figure->value);
  }
  return std::pow(DeviationOf(defined), 2);
}

// Resampling can leave a small fold with next to nothing, and its figure then jumps about far more
// than it would on new bags. So the variance of the pooled figure bounds that of the mean.
double VarianceOfMean(const std::vector<Measurement>& samples, size_t field) {
  const double pooled = VarianceOf(samples, &Measurement::pooled, field);
  return std::clamp(VarianceOf(samples, &Measurement::mean, field), pooled, 1.5 * pooled);
}

// How many predictions are worth one independent case, if those of a group are all alike.
double Redundancy(const std::map<uint32_t, BagIndexes>& groups) {
  Mean size;
  for (const auto& [group, bags] : groups) size.Add(bags.size(), bags.size());
  return *size.Get();
}

// In cross-validation each bag also trains the other folds' models. Where those learn mostly noise,
// that nearly doubles a figure's variance; where they learn the same truth, it adds little.
double CrossValidationFactor(size_t folds, double main, double chance) {
  const double skill = std::clamp((main - chance) / (1 - chance), 0.0, 1.0);
  return folds > 1 ? 1 + 0.8 * (1 - skill) * (1 - skill) : 1;
}

}  // namespace

absl::StatusOr<FoldSummary> FoldSummary::Create(const DataSet& data, v1::Task task,
                                                const std::vector<Predictions>& folds,
                                                Progress progress) {
  const FoldMeasurers measurers(task, folds);
  // With one entry for each prediction.
  std::map<uint32_t, BagIndexes> by_group;
  size_t numbers = 0;
  for (const Predictions& fold : folds) {
    for (const v1::HeldOutPrediction* prediction : fold) {
      by_group[data.group(prediction->bag_index())].push_back(prediction->bag_index());
      numbers += 4 + prediction->probabilities_size();
    }
  }
  std::vector<Measurement> samples(std::clamp<size_t>(50'000'000 / numbers, 40, 400));
  MILSERVE_RETURN_IF_ERROR(ParallelFor(samples.size(), [&](size_t sample) {
    Random random = Random(0).Fork(sample);
    std::vector<uint32_t> draws(by_group.size());
    for (size_t draw = 0; draw < draws.size(); ++draw) ++draws[random.Below(draws.size())];
    std::vector<uint32_t> weights(data.size());
    for (size_t i = 0; const auto& [group, bags] : by_group) {
      for (const uint32_t bag : bags) weights[bag] = draws[i];
      ++i;
    }
    samples[sample] = measurers.Measure(weights);
    samples[sample].of_folds = {};
    return progress.Check();
  }));

  const Measurement found = measurers.Measure(std::vector<uint32_t>(data.size(), 1));
  const auto [main, name, chance] = measurers.MainFigure();
  FoldSummary summary{ToFigures(found.mean), ToFigures(found.pooled)};
  for (const FigureValues& fold : found.of_folds) summary.of_folds.push_back(ToFigures(fold));
  summary.main_name = name;
  if (found.pooled[main]) summary.main = summary.main_pooled = found.pooled[main]->value;
  if (found.mean[main]) summary.main = found.mean[main]->value;
  for (const Measurement& sample : samples) {
    summary.main_samples.push_back(sample.pooled[main] ? sample.pooled[main]->value : NAN);
  }
  const double factor = CrossValidationFactor(folds.size(), summary.main.value_or(chance), chance);
  const double redundancy = Redundancy(by_group);
  for (size_t field = 1; field < found.mean.size(); ++field) {
    if (!found.mean[field]) continue;
    const auto [value, cases] = *found.mean[field];
    const Doubt doubt{factor * VarianceOfMean(samples, field), cases / redundancy / factor,
                      found.pooled[field].value_or(*found.mean[field]).value};
    const auto [low, high] = IntervalOf(field, value, doubt);
    FieldOf(summary.figures, field).set_low(std::min(low, value));
    FieldOf(summary.figures, field).set_high(std::max(high, value));
  }
  return summary;
}

}  // namespace milserve
