// 95% intervals and p-values. tests/bench/coverage.cc measures how well they hold.
#ifndef MILSERVE_CORE_EVALUATION_INTERVALS_H_
#define MILSERVE_CORE_EVALUATION_INTERVALS_H_

#include <optional>
#include <utility>

#include "core/evaluation/measurer.h"

namespace milserve {

// With fewer, nothing gets an interval or a p-value.
inline constexpr size_t kLeastGroups = 5;

// What is known of how far a figure may be off.
struct Doubt {
  // Its variance between sets of tested groups, and that estimate's degrees of freedom.
  double variance;
  double freedom;
  Cases cases;
  // Where small folds bias the figure, the same over all folds at once; else the figure itself.
  double unbiased;
  // As in Measurer.
  double largest_error;
};

// Absent where it would say nothing. The groups may happen to agree, as where a few cases are all
// right, so each scale also has a floor that follows from the number of cases.
std::optional<std::pair<double, double>> IntervalOf(FigureScale scale, double value,
                                                    const Doubt& doubt);

// An estimate with its interval, and its two-sided p-value against 0, by Student's t.
v1::Figure JudgeDifference(double value, double variance, double freedom);

// In cross-validation each bag also trains the other folds' models, which doubles the variance of
// a test statistic where the models learn only noise. The factor for a textbook test of the
// held-out scores: 2, unless the statistic `z` rules that case out at 0.001 even so.
double TrainingFactor(size_t folds, double z);

}  // namespace milserve

#endif  // MILSERVE_CORE_EVALUATION_INTERVALS_H_
