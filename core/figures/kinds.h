// What is known of each figure and algorithm, for all that measure or show them.
#ifndef MILSERVE_CORE_FIGURES_KINDS_H_
#define MILSERVE_CORE_FIGURES_KINDS_H_

#include <span>
#include <string>

#include "core/figures/tasks.h"
#include "milserve/v1/evaluation.pb.h"

namespace milserve {

// Decides a figure's range and the form of its interval.
enum class FigureScale {
  // Of cases, from 0 to 1.
  kShare,
  // Of pairs of cases, from 0 to 1.
  kRanking,
  // From 0 to 1, and too high in a small fold.
  kPrecision,
  // A mean squared error of probabilities.
  kBrier,
  kCalibration,
  kCorrelation,
  // In the unit of the outcome.
  kError,
  // One less a ratio of errors.
  kExplained,
};

struct FigureKind {
  // In JSON and CSV: the name of its field.
  std::string key() const;
  // Null if it is undefined.
  const v1::Figure* In(const v1::Figures& figures) const;
  // Adds it if it is absent.
  v1::Figure& Mutable(v1::Figures& figures) const;
  // A value in the figure's notation.
  std::string Text(double value) const;
  // "0.712 to 0.845"; empty if it has none.
  std::string IntervalText(const v1::Figure& figure) const;
  // "0.781 (0.712 to 0.845)".
  std::string FullText(const v1::Figure& figure) const;

  // Its number in v1::Figures.
  int field;
  const char* title;
  FigureScale scale;
  bool higher_is_better = true;
  // Whether a short display shows it.
  bool brief = false;
};

// One past the greatest `field`.
inline constexpr int kFigureFields = v1::Figures::kIntegratedBrierScoreFieldNumber + 1;

// In the order of their fields.
std::span<const FigureKind> FigureKinds();
const FigureKind& KindOfFigure(int field);

struct AlgorithmKind {
  const char* title;
  // The paper that it follows; empty if there is none.
  const char* source = "";
};

const AlgorithmKind& KindOfAlgorithm(v1::Algorithm algorithm);

inline constexpr const char* kPooledNote =
    "A value is the mean over the test folds. A pooled one takes all held-out predictions at once, "
    "so it also suffers where the folds' models disagree on the scale of their scores.";
inline constexpr const char* kLogRankNote =
    "The risk includes the covariates, so this test does not show that the bags add anything.";

// A p-value below this is evidence.
inline constexpr double kSignificant = 0.05;

// Whether both the test and the interval of the task's main figure rule out chance.
bool ShownAboveChance(const TaskKind& task, const v1::Figure& main, double p_value);

}  // namespace milserve

#endif  // MILSERVE_CORE_FIGURES_KINDS_H_
