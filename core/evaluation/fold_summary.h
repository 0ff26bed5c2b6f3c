#ifndef MILSERVE_CORE_EVALUATION_FOLD_SUMMARY_H_
#define MILSERVE_CORE_EVALUATION_FOLD_SUMMARY_H_

#include <cmath>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "core/bags/data_set.h"
#include "core/base/progress.h"
#include "core/evaluation/measurer.h"

namespace milserve {

// The figures of one model over the folds of an evaluation.
struct FoldSummary {
  // No fold is empty. The tested groups are resampled with a fixed seed, so the same predictions
  // give the same summary, and two summaries of the same bags have paired samples.
  static absl::StatusOr<FoldSummary> Create(const DataSet& data, v1::Task task,
                                            const std::vector<Predictions>& folds,
                                            Progress progress);

  // Means over the folds, but for the calibration error, with intervals.
  v1::Figures figures = {};
  v1::Figures pooled = {};
  std::vector<v1::Figures> of_folds = {};
  // Measurer::MainFigure: its name; its mean over the folds, or if they have none its pooled value;
  // and its pooled value, also in each resample, or NaN.
  std::string main_name = {};
  std::optional<double> main = {};
  double main_pooled = NAN;
  std::vector<double> main_samples = {};
};

}  // namespace milserve

#endif  // MILSERVE_CORE_EVALUATION_FOLD_SUMMARY_H_
