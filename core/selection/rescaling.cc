#include "core/selection/rescaling.h"

#include <algorithm>
#include <cmath>

#include "core/base/logistic.h"
#include "core/base/statistics.h"

namespace milserve {
namespace {

// A score becomes centre + shift + slope * (score - centre), so that the two hardly interact.
class RescalingFit {
 public:
  RescalingFit(const v1::ModelData& model, const Targets& targets, std::span<const SiteBag> bags)
      : model_(model),
        targets_(targets),
        unit_(ScoreUnit(model)),
        bags_(bags),
        shifts_(bags.front().scores.size()) {
    centres_.reserve(shifts_.size());
    for (size_t k = 0; k < shifts_.size(); ++k) {
      Mean mean;
      for (const SiteBag& bag : bags) mean.Add(bag.scores[k] / unit_, bag.weight);
      centres_.push_back(*mean.Get());
    }
  }

  // Half a step of Newton's for each number on its own.
  void Step() {
    constexpr double kSlopePrecision = 1 / (0.25 * 0.25);
    constexpr double kShiftPrecision = 1 / (10.0 * 10.0);
    const auto [terms, by_slope, slope_curvature] = Sum(shifts_);
    const auto step = [](double gradient, double curvature) {
      return std::clamp(gradient / curvature / 2, -1.0, 1.0);
    };
    slope_ -= step(by_slope + kSlopePrecision * (slope_ - 1), slope_curvature + kSlopePrecision);
    slope_ = std::clamp(slope_, 0.1, 3.0);
    for (size_t k = 0; k < shifts_.size(); ++k) {
      shifts_[k] -= step(terms.slopes[k] + kShiftPrecision * shifts_[k],
                         terms.curvatures[k] + kShiftPrecision);
    }
  }

  // Beforehand, a site has no shift, or with somewhat lower odds one of this variance.
  Rescaling Finish() const {
    constexpr double kShiftVariance = 2;
    constexpr double kLogOddsOfShift = -0.5;
    const LossTerms best = Sum(shifts_).terms;
    Rescaling rescaling{slope_};
    for (size_t k = 0; k < shifts_.size(); ++k) {
      std::vector<double> without = shifts_;
      without[k] = 0;
      const double information = kShiftVariance * best.curvatures[k];
      const double gain = Sum(without).terms.loss - best.loss;
      const double believed = Sigmoid(kLogOddsOfShift + gain - std::log1p(information) / 2);
      rescaling.intercepts.push_back(unit_ * (believed * shifts_[k] + (1 - slope_) * centres_[k]));
    }
    return rescaling;
  }

 private:
  struct Sums {
    LossTerms terms;
    double by_slope = 0;
    double slope_curvature = 0;
  };

  Sums Sum(const std::vector<double>& shifts) const {
    Sums sums{LossTerms(shifts.size())};
    std::vector<double> offsets(shifts.size());
    std::vector<double> scores(shifts.size());
    for (const SiteBag& bag : bags_) {
      for (size_t k = 0; k < scores.size(); ++k) {
        offsets[k] = bag.scores[k] / unit_ - centres_[k];
        scores[k] = centres_[k] + shifts[k] + slope_ * offsets[k];
      }
      const LossTerms own = BagLoss(model_, targets_, bag.index, scores);
      sums.terms.loss += bag.weight * own.loss;
      for (size_t k = 0; k < scores.size(); ++k) {
        sums.terms.slopes[k] += bag.weight * own.slopes[k];
        sums.terms.curvatures[k] += bag.weight * own.curvatures[k];
        sums.by_slope += bag.weight * own.slopes[k] * offsets[k];
        sums.slope_curvature += bag.weight * own.curvatures[k] * offsets[k] * offsets[k];
      }
    }
    return sums;
  }

  const v1::ModelData& model_;
  const Targets& targets_;
  double unit_;
  std::span<const SiteBag> bags_;
  std::vector<double> shifts_;
  std::vector<double> centres_;
  double slope_ = 1;
};

}  // namespace

std::vector<double> Rescaling::Apply(std::vector<double> scores) const {
  for (size_t k = 0; k < scores.size(); ++k) scores[k] = Apply(k, scores[k]);
  return scores;
}

Rescaling FitRescaling(const v1::ModelData& model, const Targets& targets,
                       std::span<const SiteBag> bags) {
  constexpr int kSteps = 100;
  RescalingFit fit(model, targets, bags);
  for (int step = 0; step < kSteps; ++step) fit.Step();
  return fit.Finish();
}

}  // namespace milserve
