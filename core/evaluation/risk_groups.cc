#include "core/evaluation/risk_groups.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/base/distributions.h"

namespace milserve {
namespace {

std::vector<RiskStep> CurveOf(const Predictions& predictions, std::optional<bool> high_risk) {
  std::vector<TimeToEvent> cases;
  for (const v1::HeldOutPrediction* one : predictions) {
    if (high_risk.value_or(one->high_risk()) == one->high_risk()) cases.push_back(TimeOf(*one));
  }
  return KaplanMeier(cases);
}

void WriteCurve(const std::vector<RiskStep>& steps, v1::RiskGroup& group) {
  constexpr size_t kMostSteps = 1000;
  group.set_bags(steps.empty() ? 0 : steps.front().at_risk);
  for (const RiskStep& step : steps) group.set_events(group.events() + step.events);
  const size_t count = std::min(steps.size(), kMostSteps);
  for (size_t i = 0; i < count; ++i) {
    const RiskStep& step = steps[i * (steps.size() - 1) / std::max<size_t>(count - 1, 1)];
    group.add_times(step.time);
    group.add_survival(step.survival);
    group.add_at_risk(step.at_risk);
  }
}

// At one time, and summed over all times up to it.
struct Expectation {
  double high_share;
  double hazard;
  double high_hazard;
};

}  // namespace

void WriteRiskGroups(std::span<const Predictions> folds, v1::EvaluationReport& report) {
  const Predictions predictions = Pool(folds);
  const std::vector<RiskStep> high = CurveOf(predictions, true);
  report.add_risk_groups()->set_name("low risk");
  report.add_risk_groups()->set_name("high risk");
  WriteCurve(CurveOf(predictions, false), *report.mutable_risk_groups(0));
  WriteCurve(high, *report.mutable_risk_groups(1));

  std::map<double, Expectation> expected;
  Expectation so_far{};
  double variance = 0;
  for (const RiskStep& step : CurveOf(predictions, std::nullopt)) {
    const auto own = std::ranges::lower_bound(high, step.time, {}, &RiskStep::time);
    const double at_risk = step.at_risk;
    const double share = own == high.end() ? 0 : own->at_risk / at_risk;
    so_far = {share, so_far.hazard + step.events / at_risk,
              so_far.high_hazard + share * step.events / at_risk};
    expected[step.time] = so_far;
    variance +=
        step.events * share * (1 - share) * (at_risk - step.events) / std::max(at_risk - 1, 1.0);
  }
  double excess = 0;
  std::map<uint32_t, double> residuals;
  for (const v1::HeldOutPrediction* one : predictions) {
    const auto [time, event] = TimeOf(*one);
    const auto [share, hazard, high_hazard] = expected[time];
    excess += event * (one->high_risk() - share);
    residuals[one->group()] +=
        event * (one->high_risk() - share) - (one->high_risk() * hazard - high_hazard);
  }
  if (residuals.size() < predictions.size()) {
    variance = 0;
    for (const auto& [group, residual] : residuals) variance += residual * residual;
  }
  if (!(variance > 1e-12)) return;
  report.set_log_rank_statistic(excess * excess / variance);
  const double z = std::abs(excess) / std::sqrt(variance);
  report.set_log_rank_p(2 * NormalAbove(z / std::sqrt(TrainingFactor(folds.size(), z))));
}

}  // namespace milserve
