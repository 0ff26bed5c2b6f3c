// The figures of each task.
#ifndef MILSERVE_CORE_EVALUATION_MEASURER_H_
#define MILSERVE_CORE_EVALUATION_MEASURER_H_

#include <array>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/outcome/survival.h"
#include "milserve/v1/evaluation.pb.h"

namespace milserve {

struct Measured {
  double value;
  // How many independent cases it would rest on at most, if no two bags were alike.
  double cases;
};

// By the field's number in v1::Figures. A figure that is undefined is absent.
using FigureValues =
    std::array<std::optional<Measured>, v1::Figures::kIntegratedBrierScoreFieldNumber + 1>;
using Predictions = std::vector<const v1::HeldOutPrediction*>;

// Of those that are defined.
std::optional<Measured> MeanOfFigures(std::span<const std::optional<Measured>> figures);

inline TimeToEvent TimeOf(const v1::HeldOutPrediction& prediction) {
  return {prediction.truth(0), prediction.truth(1) == 1};
}

// Measures some held-out predictions, under any weighting of their bags. Immutable.
class Measurer {
 public:
  // The figure that says how well the bags are ranked.
  struct Main {
    int field;
    const char* name;
    double under_chance;
  };

  // There is at least one prediction, and they must outlive it.
  static std::unique_ptr<const Measurer> Create(v1::Task task, Predictions predictions);

  virtual ~Measurer() = default;

  size_t size() const { return predictions_.size(); }
  // `weights` has an entry for each prediction.
  FigureValues Measure(std::span<const uint32_t> weights) const;
  virtual Main MainFigure() const = 0;

 protected:
  explicit Measurer(Predictions predictions) : predictions_(std::move(predictions)) {}

  const Predictions& predictions() const { return predictions_; }

 private:
  virtual void AddFigures(std::span<const uint32_t> weights, FigureValues& values) const = 0;

  Predictions predictions_;
};

}  // namespace milserve

#endif  // MILSERVE_CORE_EVALUATION_MEASURER_H_
