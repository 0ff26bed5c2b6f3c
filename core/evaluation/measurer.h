// The figures of each task.
#ifndef MILSERVE_CORE_EVALUATION_MEASURER_H_
#define MILSERVE_CORE_EVALUATION_MEASURER_H_

#include <array>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/figures/kinds.h"
#include "core/outcome/survival.h"

namespace milserve {

// How many independent cases a figure rests on.
struct Cases {
  // If the bags of a group are all alike, and if no two bags are.
  double least = 0;
  double most = 0;
};

// Those of the unweighted mean of several independent figures.
Cases CasesOfMean(std::span<const Cases> all);

// By the field's number in v1::Figures. A figure that is undefined is absent.
using FigureValues = std::array<std::optional<double>, kFigureFields>;
using FigureCases = std::array<Cases, kFigureFields>;
using Predictions = std::vector<const v1::HeldOutPrediction*>;

inline TimeToEvent TimeOf(const v1::HeldOutPrediction& prediction) {
  return {prediction.truth(0), prediction.truth(1) == 1};
}

// Those of a mean over the predictions that `counts`, by Kish's rule.
Cases CountCases(const Predictions& predictions,
                 absl::FunctionRef<bool(const v1::HeldOutPrediction&)> counts);

// What ranks the bags for one of the model's outputs.
double ScoreOf(const v1::HeldOutPrediction& prediction, size_t output);

// Measures some held-out predictions, under any weighting of their bags. Immutable.
class Measurer {
 public:
  // There is at least one prediction, and they must outlive it.
  static std::unique_ptr<const Measurer> Create(v1::Task task, Predictions predictions);

  virtual ~Measurer() = default;

  size_t size() const { return predictions_.size(); }
  // `weights` has an entry for each prediction.
  FigureValues Measure(std::span<const uint32_t> weights) const;
  // Of the figures that are defined when each prediction counts once.
  FigureCases Count() const;
  // The largest error that the ranges of the outcomes and the answers allow.
  virtual double LargestError() const { return 1; }

 protected:
  explicit Measurer(Predictions predictions) : predictions_(std::move(predictions)) {}

  const Predictions& predictions() const { return predictions_; }

 private:
  virtual void AddFigures(std::span<const uint32_t> weights, FigureValues& values) const = 0;
  // Each starts as those of a mean over all predictions.
  virtual void RefineCases(FigureCases& /*cases*/) const {}

  Predictions predictions_;
};

}  // namespace milserve

#endif  // MILSERVE_CORE_EVALUATION_MEASURER_H_
