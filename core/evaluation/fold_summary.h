#ifndef MILSERVE_CORE_EVALUATION_FOLD_SUMMARY_H_
#define MILSERVE_CORE_EVALUATION_FOLD_SUMMARY_H_

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "core/bags/data_set.h"
#include "core/base/progress.h"
#include "core/evaluation/intervals.h"

namespace milserve {

// The predictions of each split. None is empty.
using Folds = std::vector<Predictions>;

// The figures of one model over the folds of an evaluation, and how they change when one tested
// group at a time is left out: the jackknife. Immutable.
class FoldSummary {
 public:
  // How a figure is taken over several folds. The calibration error is always pooled.
  enum Over { kMean, kPooled };

  // Past `most_blocks` groups, or with very many predictions, several are left out at a time. Two
  // summaries of the same bags and groups leave out the same ones, and so are paired.
  static absl::StatusOr<FoldSummary> Create(v1::Task task, const Folds& folds, Progress progress,
                                            size_t most_blocks = 400);

  // With intervals. For a part of an evaluation's predictions, `whole` is the summary of all.
  v1::Figures Figures(Over over, const FoldSummary* whole = nullptr) const;
  // Without intervals.
  v1::Figures OfFold(size_t fold) const;
  // With its interval: the mean, unless no fold defines it.
  std::optional<v1::Figure> Main() const;

  // `field` is a number in v1::Figures.
  std::optional<double> Value(Over over, int field) const { return found_[over][field]; }
  // The mean, unless no fold defines the figure.
  Over Usual(int field) const { return Value(kMean, field) ? kMean : kPooled; }
  // Each figure less that of a paired summary, with its interval and p-value. Without `over`, as is
  // usual for both.
  v1::Figures Leads(const FoldSummary& rival, std::optional<Over> over = {}) const;

  const TaskKind& task() const { return *task_; }
  size_t groups() const { return groups_; }

 private:
  // Indexed by Over.
  using Measurement = std::array<FigureValues, 2>;

  FoldSummary() = default;
  void CountAllCases(const Folds& folds, std::span<const FigureCases> of_folds);
  // By how much training multiplies the variance that the jackknife sees.
  // `of_mean` is false for a pooled figure or a lead.
  double Inflation(FigureScale scale, bool of_mean) const;
  // `rival` may be null.
  Doubt DoubtOf(const FoldSummary* rival, Over over, int field, double inflation) const;
  v1::Figure LeadOf(const FigureKind& kind, Over over, const FoldSummary& rival) const;
  bool HasSmallFolds(Over over, int field) const;
  v1::Figure FigureOf(const FigureKind& kind, Over over, double inflation) const;

  const TaskKind* task_ = nullptr;
  Measurement found_;
  std::array<FigureCases, 2> cases_;
  std::vector<FigureValues> of_folds_;
  // One for each block that is left out.
  std::vector<Measurement> without_;
  size_t groups_ = 0;
  double folds_in_repeat_ = 1;
  double largest_error_ = 1;
};

// Empty unless every split has some.
using PredictionList = google::protobuf::RepeatedPtrField<v1::HeldOutPrediction>;
using PredictionField = const PredictionList& (v1::SplitResult::*)() const;
Folds FoldsOf(std::span<const v1::SplitResult> results,
              PredictionField which = &v1::SplitResult::predictions);

// The folds of each repeat, which are consecutive.
std::vector<std::span<const Predictions>> RepeatsOf(const Folds& folds);

// Fold after fold.
Predictions Pool(std::span<const Predictions> folds);

BagIndexes BagsOf(const Predictions& predictions);

// Each once, ascending.
BagIndexes TestedBags(std::span<const Predictions> folds);

}  // namespace milserve

#endif  // MILSERVE_CORE_EVALUATION_FOLD_SUMMARY_H_
