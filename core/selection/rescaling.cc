#include "core/selection/rescaling.h"

#include <algorithm>
#include <cmath>

#include "core/base/logistic.h"
#include "core/base/statistics.h"
#include "core/outcome/link.h"

namespace milserve {
namespace {

// A loss with its first two derivatives by each score.
struct LossTerms {
  explicit LossTerms(size_t outputs) : slopes(outputs), curvatures(outputs) {}

  void AddChance(size_t output, double probability, double truth) {
    slopes[output] = probability - truth;
    curvatures[output] = probability * (1 - probability);
  }

  double loss = 0;
  std::vector<double> slopes;
  std::vector<double> curvatures;
};

// The negative log-likelihood of a bag's outcome. Scores count in `unit`.
class SiteLoss {
 public:
  SiteLoss(const v1::ModelData& model, const Targets& targets) : model_(model), targets_(targets) {
    // The standard deviation of an error, from the 90% interval.
    if (model.interval_offsets_size() == 2)
      unit_ = std::max((model.interval_offsets(1) - model.interval_offsets(0)) / 3.29, 1e-30);
  }

  double unit() const { return unit_; }

  LossTerms At(uint32_t bag, const std::vector<double>& scores) const {
    constexpr double kTiny = 1e-300;
    LossTerms terms(scores.size());
    switch (targets_.outcome().task()) {
      case v1::TASK_MULTILABEL:
        for (size_t k = 0; k < scores.size(); ++k) {
          const double truth = targets_.Row(bag)[k];
          if (std::isnan(truth)) continue;
          terms.loss -= std::log(Sigmoid(truth == 1 ? scores[k] : -scores[k]) + kTiny);
          terms.AddChance(k, Sigmoid(scores[k]), truth);
        }
        break;
      case v1::TASK_REGRESSION:
        terms.slopes[0] = scores[0] - targets_.Row(bag)[0] / unit_;
        terms.curvatures[0] = 1;
        terms.loss = terms.slopes[0] * terms.slopes[0] / 2;
        break;
      case v1::TASK_SURVIVAL:
        AddSurvival(targets_.Row(bag), scores[0], terms);
        break;
      default:
        const size_t truth = targets_.classes().of_bag[bag];
        const std::vector<double> probabilities = Probabilities(scores);
        const size_t first = probabilities.size() - scores.size();
        terms.loss = -std::log(probabilities[truth] + kTiny);
        for (size_t k = 0; k < scores.size(); ++k)
          terms.AddChance(k, probabilities[first + k], first + k == truth ? 1 : 0);
    }
    return terms;
  }

 private:
  // The model says nothing of the time past its table, so observation is taken to end there.
  void AddSurvival(std::span<const double> outcome, double risk, LossTerms& terms) const {
    const auto& times = model_.survival().times();
    const int next = std::ranges::lower_bound(times, outcome[0]) - times.begin();
    const double event = next < times.size() ? outcome[1] : 0;
    const double expected = model_.survival().hazards(std::min(next, times.size() - 1)) *
                            std::exp(std::min(risk, 50.0));
    terms.loss = expected - event * risk;
    terms.slopes[0] = expected - event;
    terms.curvatures[0] = expected;
  }

  const v1::ModelData& model_;
  const Targets& targets_;
  double unit_ = 1;
};

// A score becomes centre + shift + slope * (score - centre), so that the two hardly interact.
class RescalingFit {
 public:
  RescalingFit(const SiteLoss& loss, std::span<const SiteBag> bags)
      : loss_(loss), bags_(bags), shifts_(bags.front().scores.size()) {
    centres_.reserve(shifts_.size());
    for (size_t k = 0; k < shifts_.size(); ++k) {
      Mean mean;
      for (const SiteBag& bag : bags) mean.Add(bag.scores[k] / loss.unit(), bag.weight);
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
      rescaling.intercepts.push_back(loss_.unit() *
                                     (believed * shifts_[k] + (1 - slope_) * centres_[k]));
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
        offsets[k] = bag.scores[k] / loss_.unit() - centres_[k];
        scores[k] = centres_[k] + shifts[k] + slope_ * offsets[k];
      }
      const LossTerms own = loss_.At(bag.index, scores);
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

  const SiteLoss& loss_;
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
  const SiteLoss loss(model, targets);
  RescalingFit fit(loss, bags);
  for (int step = 0; step < kSteps; ++step) fit.Step();
  return fit.Finish();
}

}  // namespace milserve
