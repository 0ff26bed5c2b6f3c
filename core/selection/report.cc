#include "core/selection/report.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/base/parallel.h"
#include "core/base/random.h"
#include "core/base/status.h"
#include "core/selection/fold_figures.h"

namespace milserve {
namespace {

v1::Figure& FieldOf(v1::Figures& figures, size_t kind) {
  return static_cast<v1::Figure&>(*figures.GetReflection()->MutableMessage(
      &figures, figures.GetDescriptor()->FindFieldByNumber(kind + 1)));
}

void Write(const FigureValues& values, v1::Figures& figures) {
  for (size_t kind = 0; kind < kFigureKinds; ++kind) {
    if (values[kind]) FieldOf(figures, kind).set_value(*values[kind]);
  }
}

FigureValues MeanOverFolds(const std::vector<FoldFigures>& folds,
                           std::span<const uint32_t> weights) {
  std::array<Mean, kFigureKinds> means;
  CalibrationError pooled;
  for (const FoldFigures& fold : folds) {
    const FigureValues values = fold.Measure(weights, pooled);
    for (size_t kind = 0; kind < kFigureKinds; ++kind) means[kind].Add(values[kind]);
  }
  FigureValues values;
  std::ranges::transform(means, values.begin(), &Mean::Get);
  values[kCalibrationError] = pooled.Get();
  return values;
}

absl::StatusOr<std::vector<FigureValues>> Resample(const DataSet& data, const BagIndexes& tested,
                                                   const std::vector<FoldFigures>& folds,
                                                   size_t count, Progress progress) {
  std::map<uint32_t, BagIndexes> by_group;
  for (const uint32_t bag : tested) by_group[data.group(bag)].push_back(bag);
  std::vector<BagIndexes> groups;
  groups.reserve(by_group.size());
  for (auto& [group, bags] : by_group) groups.push_back(std::move(bags));

  std::vector<FigureValues> samples(count);
  MILSERVE_RETURN_IF_ERROR(ParallelFor(count, [&](size_t sample) {
    Random random = Random(0).Fork(sample);
    std::vector<uint32_t> weights(data.size());
    for (size_t draw = 0; draw < groups.size(); ++draw) {
      for (const uint32_t bag : groups[random.Below(groups.size())]) ++weights[bag];
    }
    samples[sample] = MeanOverFolds(folds, weights);
    return progress.Check();
  }));
  return samples;
}

// How many independent cases a share rests on; 0 for a figure that is no share.
size_t CasesOf(size_t kind, size_t groups, const std::vector<size_t>& class_groups) {
  size_t scarcest = groups;
  for (const size_t count : class_groups)
    scarcest = count > 0 ? std::min(scarcest, count) : scarcest;
  switch (kind) {
    case kAccuracy:
      return groups;
    case kSensitivity:
      return class_groups[1];
    case kSpecificity:
      return class_groups[0];
    case kBrierScore:
    case kCalibrationError:
      return 0;
    default:
      return scarcest;
  }
}

void WriteInterval(std::vector<double> samples, size_t cases, v1::Figure& figure) {
  if (samples.empty()) return;
  std::ranges::sort(samples);
  const size_t tail = samples.size() / 40;
  double low = std::min(samples[tail], figure.value());
  double high = std::max(samples[samples.size() - 1 - tail], figure.value());
  // Resampling finds no doubt where each fold is all right or all wrong. Wilson's interval does.
  if (const double p = figure.value(); cases > 0 && high - low < 1e-9) {
    const double z = 1.96 / std::sqrt(cases);
    const double centre = (p + z * z / 2) / (1 + z * z);
    const double reach = z * std::sqrt(p * (1 - p) + z * z / 4) / (1 + z * z);
    low = std::clamp(centre - reach, 0.0, p);
    high = std::clamp(centre + reach, p, 1.0);
  }
  figure.set_low(low);
  figure.set_high(high);
}

absl::Status WriteIntervals(const DataSet& data, const Classes& classes, const BagIndexes& tested,
                            const std::vector<FoldFigures>& folds, const FigureValues& values,
                            v1::Figures& figures, Progress progress) {
  const size_t per_sample = std::max<size_t>(tested.size(), 1) * classes.names.size();
  MILSERVE_ASSIGN_OR_RETURN(
      const std::vector<FigureValues> samples,
      Resample(data, tested, folds, std::clamp<size_t>(100'000'000 / per_sample, 200, 1000),
               progress));
  std::vector<BagIndexes> by_class(classes.names.size());
  for (const uint32_t bag : tested) by_class[classes.of_bag[bag]].push_back(bag);
  std::vector<size_t> class_groups;
  class_groups.reserve(by_class.size());
  for (const BagIndexes& bags : by_class) class_groups.push_back(data.CountGroups(bags));
  for (size_t kind = 0; kind < kFigureKinds; ++kind) {
    // A result keeps no instance scores to resample.
    if (!values[kind] || kind == kInstanceAveragePrecision) continue;
    std::vector<double> defined;
    for (const FigureValues& sample : samples) {
      if (sample[kind]) defined.push_back(*sample[kind]);
    }
    WriteInterval(std::move(defined), CasesOf(kind, data.CountGroups(tested), class_groups),
                  FieldOf(figures, kind));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<v1::EvaluationReport> MakeReport(const DataSet& data, const Classes& classes,
                                                std::span<const v1::SplitResult> results,
                                                Progress progress) {
  constexpr int kMostWarnings = 20;
  const size_t count = classes.names.size();
  const std::vector<uint32_t> once(data.size(), 1);
  v1::EvaluationReport report;
  for (const std::string& name : classes.names) report.add_classes(name);
  report.mutable_confusion()->Resize(static_cast<int>(count * count), 0);
  std::vector<FoldFigures> folds;
  BagIndexes tested;
  size_t without_auc = 0;
  for (const v1::SplitResult& result : results) {
    v1::FoldReport& fold = *report.add_folds();
    fold.set_repeat(result.repeat());
    fold.set_fold(result.fold());
    fold.set_bags(result.predictions_size());
    fold.set_fit_seconds(result.fit_seconds());
    CalibrationError unused;
    Write(folds.emplace_back(result, count).Measure(once, unused), *fold.mutable_figures());
    without_auc += !fold.figures().has_auc();
    report.set_fit_seconds(report.fit_seconds() + result.fit_seconds() / results.size());
    for (const v1::HeldOutPrediction& prediction : result.predictions()) {
      ++report.mutable_confusion()->at(prediction.true_class() * count +
                                       prediction.predicted_class());
      tested.push_back(prediction.bag_index());
    }
    for (const std::string& warning : result.warnings()) {
      if (report.warnings_size() >= kMostWarnings) break;
      report.add_warnings(results.size() == 1 ? warning
                                              : absl::StrCat("repeat ", result.repeat(), ", fold ",
                                                             result.fold(), ": ", warning));
    }
  }
  if (without_auc > 0) {
    report.add_warnings(absl::StrCat(without_auc, " of ", results.size(),
                                     " test folds hold one class only, and give no AUC, average "
                                     "precision or balanced accuracy"));
  }
  std::ranges::sort(tested);
  tested.erase(std::ranges::unique(tested).begin(), tested.end());
  report.set_bags(tested.size());
  if (data.grouped()) report.set_groups(data.CountGroups(tested));

  const FigureValues values = MeanOverFolds(folds, once);
  Write(values, *report.mutable_figures());
  MILSERVE_RETURN_IF_ERROR(
      WriteIntervals(data, classes, tested, folds, values, *report.mutable_figures(), progress));
  return report;
}

}  // namespace milserve
