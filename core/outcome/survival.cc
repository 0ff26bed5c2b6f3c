#include "core/outcome/survival.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/base/statistics.h"

namespace milserve {
namespace {

// Cases by ascending time, and where each run of equal times begins, with the end of the last.
struct TimeOrder {
  explicit TimeOrder(std::span<const TimeToEvent> cases) : order(cases.size()) {
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](uint32_t i) { return cases[i].time; });
    for (size_t i = 0; i < order.size(); ++i) {
      if (i == 0 || cases[order[i]].time != cases[order[i - 1]].time) starts.push_back(i);
    }
    starts.push_back(order.size());
  }

  size_t runs() const { return starts.size() - 1; }
  std::span<const uint32_t> Run(size_t run) const {
    return std::span(order).subspan(starts[run], starts[run + 1] - starts[run]);
  }

  std::vector<uint32_t> order;
  std::vector<size_t> starts;
};

// What the events at one time add up to, over the denominators D of Efron's rule. A case that has
// its event then is in only part of each D; the `own` sums weigh by that part.
struct EfronSums {
  double log = 0;
  double inverse = 0;
  double own_inverse = 0;
  double squared = 0;
  double own_squared = 0;
};

std::vector<EfronSums> SumRiskSets(std::span<const TimeToEvent> cases, const TimeOrder& order,
                                   std::span<const double> hazards) {
  std::vector<EfronSums> all(order.runs());
  double without_event = 0;
  for (size_t run = order.runs(); run-- > 0;) {
    double with_event = 0;
    size_t events = 0;
    for (const uint32_t i : order.Run(run)) {
      (cases[i].event ? with_event : without_event) += hazards[i];
      events += cases[i].event;
    }
    EfronSums& sums = all[run];
    for (size_t earlier = 0; earlier < events; ++earlier) {
      const double part = 1 - static_cast<double>(earlier) / events;
      const double inverse = 1 / (without_event + part * with_event);
      sums.log -= std::log(inverse);
      sums.inverse += inverse;
      sums.own_inverse += part * inverse;
      sums.squared += inverse * inverse;
      sums.own_squared += part * part * inverse * inverse;
    }
    without_event += with_event;
  }
  return all;
}

// Keeps hazards and their squares within range.
double Bounded(double risk) { return std::clamp(risk, -150.0, 150.0); }

class Cox final : public Objective {
 public:
  Cox(std::span<const TimeToEvent> cases, std::vector<double> offsets)
      : Objective(std::vector<float>(cases.size(), 1.0 / cases.size()), std::move(offsets)),
        cases_(cases.begin(), cases.end()),
        order_(cases),
        scale_(0.25 / std::max<size_t>(std::ranges::count(cases, true, &TimeToEvent::event), 1)) {}

  Unit unit() const override { return {.anchored = false}; }

  double Evaluate(std::span<const double> scores, std::span<double> gradient,
                  std::span<double> curvature) const override {
    std::vector<double> hazards(size());
    double loss = 0;
    for (size_t i = 0; i < size(); ++i) {
      const double risk = Bounded(scores[i] + offset(i));
      hazards[i] = std::exp(risk);
      if (cases_[i].event) loss -= risk;
    }
    const std::vector<EfronSums> all = SumRiskSets(cases_, order_, hazards);
    double inverse = 0;
    double squared = 0;
    for (size_t run = 0; run < all.size(); ++run) {
      const EfronSums& sums = all[run];
      for (const uint32_t i : order_.Run(run)) {
        const bool event = cases_[i].event;
        const double expected = hazards[i] * (inverse + (event ? sums.own_inverse : sums.inverse));
        gradient[i] = scale_ * (expected - event);
        if (curvature.empty()) continue;
        const double overlap = squared + (event ? sums.own_squared : sums.squared);
        curvature[i] = scale_ * std::max(expected - hazards[i] * hazards[i] * overlap, 0.0);
      }
      loss += sums.log;
      inverse += sums.inverse;
      squared += sums.squared;
    }
    return scale_ * loss;
  }

 private:
  std::vector<TimeToEvent> cases_;
  TimeOrder order_;
  double scale_;
};

// Adds at most `most` evenly spaced steps of a curve, the last among them.
void AddThinned(const std::vector<std::pair<double, double>>& steps, size_t most,
                google::protobuf::RepeatedField<double>& times,
                google::protobuf::RepeatedField<double>& values) {
  const size_t count = std::min(steps.size(), most);
  for (size_t i = 1; i <= count; ++i) {
    const auto& [time, value] = steps[i * steps.size() / count - 1];
    times.Add(time);
    values.Add(value);
  }
}

// The value of a step function after the first `steps` of its steps.
double After(const google::protobuf::RepeatedField<double>& values, ptrdiff_t steps, double start) {
  return steps == 0 ? start : values[static_cast<int>(steps) - 1];
}

}  // namespace

ObjectivePtr CoxObjective(std::span<const TimeToEvent> cases, std::vector<double> offsets) {
  return std::make_shared<Cox>(cases, std::move(offsets));
}

std::vector<RiskStep> KaplanMeier(std::span<const TimeToEvent> cases) {
  const TimeOrder order(cases);
  std::vector<RiskStep> steps(order.runs());
  double survival = 1;
  for (size_t run = 0; run < steps.size(); ++run) {
    RiskStep& step = steps[run];
    step.time = cases[order.Run(run).front()].time;
    step.at_risk = cases.size() - order.starts[run];
    for (const uint32_t i : order.Run(run)) ++(cases[i].event ? step.events : step.censored);
    step.survival = survival *= 1 - static_cast<double>(step.events) / step.at_risk;
  }
  return steps;
}

v1::SurvivalTable FitSurvivalTable(std::span<const TimeToEvent> cases,
                                   std::span<const double> risks) {
  constexpr size_t kCurveTimes = 100;
  constexpr size_t kCensoringTimes = 1000;
  std::vector<double> hazards;
  for (const double risk : risks) hazards.push_back(std::exp(Bounded(risk)));
  const std::vector<EfronSums> sums = SumRiskSets(cases, TimeOrder(cases), hazards);
  std::vector<std::pair<double, double>> cumulative;
  std::vector<std::pair<double, double>> uncensored;
  std::vector<double> event_times;
  double hazard = 0;
  double observed = 1;
  const std::vector<RiskStep> steps = KaplanMeier(cases);
  for (size_t run = 0; run < steps.size(); ++run) {
    const RiskStep& step = steps[run];
    event_times.insert(event_times.end(), step.events, step.time);
    if (step.events > 0) cumulative.emplace_back(step.time, hazard += sums[run].inverse);
    if (step.censored == 0) continue;
    // At one time, events come before censoring.
    observed *= 1 - static_cast<double>(step.censored) / (step.at_risk - step.events);
    uncensored.emplace_back(step.time, observed);
  }
  v1::SurvivalTable table;
  AddThinned(cumulative, kCurveTimes, *table.mutable_times(), *table.mutable_hazards());
  AddThinned(uncensored, kCensoringTimes, *table.mutable_censoring_times(),
             *table.mutable_uncensored());
  table.set_median_risk(Quantile({risks.begin(), risks.end()}, 0.5));
  for (const double share : {0.1, 0.9}) table.add_brier_span(Quantile(event_times, share));
  return table;
}

std::vector<double> SurvivalCurve(const v1::SurvivalTable& table, double risk) {
  std::vector<double> curve;
  curve.reserve(table.hazards_size());
  const double relative = std::exp(Bounded(risk));
  for (const double hazard : table.hazards()) curve.push_back(std::exp(-hazard * relative));
  return curve;
}

double IntegratedBrier(const v1::SurvivalTable& table, double risk, TimeToEvent truth) {
  constexpr int kPoints = 100;
  // A case that few others could have outlasted would otherwise decide the figure alone.
  constexpr double kLeastUncensored = 0.01;
  const auto& censoring = table.censoring_times();
  const double relative = std::exp(Bounded(risk));
  Mean mean;
  for (int point = 0; point < kPoints; ++point) {
    const double time =
        std::lerp(table.brier_span(0), table.brier_span(1), (point + 0.5) / kPoints);
    const ptrdiff_t passed = std::ranges::upper_bound(table.times(), time) - table.times().begin();
    const double survival = std::exp(-After(table.hazards(), passed, 0) * relative);
    const bool alive = truth.time > time;
    const auto seen = alive ? std::ranges::upper_bound(censoring, time)
                            : std::ranges::lower_bound(censoring, truth.time);
    const double uncensored =
        std::max(After(table.uncensored(), seen - censoring.begin(), 1), kLeastUncensored);
    mean.Add(alive || truth.event ? std::pow(survival - alive, 2) / uncensored : 0);
  }
  return *mean.Get();
}

}  // namespace milserve
