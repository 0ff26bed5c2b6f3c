#ifndef MILSERVE_CORE_SELECTION_FOLD_FIGURES_H_
#define MILSERVE_CORE_SELECTION_FOLD_FIGURES_H_

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "core/selection/metrics.h"
#include "milserve/v1/evaluation.pb.h"

namespace milserve {

// The fields of v1::Figures, in order.
enum FigureKind : size_t {
  kAccuracy,
  kBalancedAccuracy,
  kAuc,
  kAveragePrecision,
  kBrierScore,
  kCalibrationError,
  kSensitivity,
  kSpecificity,
  kInstanceAveragePrecision,
  kTop1HitRate,
  kFigureKinds
};
using FigureValues = std::array<std::optional<double>, kFigureKinds>;

// Measures one test fold, under any weighting of its bags. `result` must outlive it.
class FoldFigures {
 public:
  FoldFigures(const v1::SplitResult& result, size_t classes);

  // `weights` has an entry for each bag of the data set. Also adds the fold to `pooled`.
  FigureValues Measure(std::span<const uint32_t> weights, CalibrationError& pooled) const;

 private:
  const v1::SplitResult* result_;
  size_t classes_;
  // One for the positive class of two, else one for each class.
  std::vector<Ranking> rankings_;
};

}  // namespace milserve

#endif  // MILSERVE_CORE_SELECTION_FOLD_FIGURES_H_
