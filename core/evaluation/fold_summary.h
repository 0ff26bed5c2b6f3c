#ifndef MILSERVE_CORE_EVALUATION_FOLD_SUMMARY_H_
#define MILSERVE_CORE_EVALUATION_FOLD_SUMMARY_H_

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "core/bags/data_set.h"
#include "core/base/progress.h"
#include "core/evaluation/measurer.h"

namespace milserve {

// The figures of one model over the folds of an evaluation, and how they vary when the tested
// groups are resampled. Immutable.
class FoldSummary {
 public:
  // How a figure is taken over several folds. The calibration error is always pooled.
  enum Over { kMean, kPooled };

  // No fold is empty. The seed is fixed, so the same predictions give the same summary, and two
  // summaries of the same bags and groups have paired samples. Very many predictions get fewer
  // samples.
  static absl::StatusOr<FoldSummary> Create(v1::Task task, const std::vector<Predictions>& folds,
                                            Progress progress, size_t most_samples = 400);

  // With intervals, whose variance is multiplied by `inflation`.
  v1::Figures Figures(Over over, double inflation) const;
  // Without intervals.
  v1::Figures OfFold(size_t fold) const;

  // `field` is a number in v1::Figures.
  std::optional<double> Value(Over over, int field) const;
  // The mean, unless no fold defines the figure.
  Over Usual(int field) const { return Value(kMean, field) ? kMean : kPooled; }
  // Of this figure less that of a summary with paired samples.
  double VarianceOfLead(const FoldSummary& rival, Over over, int field) const;

  // By how much training adds to the variance that resampling sees.
  double inflation() const { return inflation_; }
  const Measurer::Main& main() const { return main_; }
  size_t groups() const { return groups_; }

 private:
  // Indexed by Over.
  using Measurement = std::array<FigureValues, 2>;

  FoldSummary() = default;
  // `rival` may be null.
  double Variance(const FoldSummary* rival, Over over, int field) const;

  Measurement found_;
  std::vector<FigureValues> of_folds_;
  std::vector<Measurement> samples_;
  Measurer::Main main_ = {};
  size_t groups_ = 0;
  // How many predictions are worth one independent case, if those of a group are all alike.
  double redundancy_ = 1;
  double inflation_ = 1;
};

// The one with that field number, which is added if it is absent.
v1::Figure& FigureOf(v1::Figures& figures, int field);

// The predictions of each split. Empty unless every split has some.
using PredictionList = google::protobuf::RepeatedPtrField<v1::HeldOutPrediction>;
std::vector<Predictions> FoldsOf(std::span<const v1::SplitResult> results,
                                 const PredictionList& (v1::SplitResult::*which)()
                                     const = &v1::SplitResult::predictions);

// Each once, ascending.
BagIndexes TestedBags(std::span<const Predictions> folds);

}  // namespace milserve

#endif  // MILSERVE_CORE_EVALUATION_FOLD_SUMMARY_H_
