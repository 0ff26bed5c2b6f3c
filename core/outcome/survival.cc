#include "core/outcome/survival.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/base/statistics.h"
#include "core/base/status.h"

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
template <typename Values>
double After(const Values& values, ptrdiff_t steps, double start) {
  return steps == 0 ? start : values[steps - 1];
}

// The table's cumulative hazard at a risk of 0.
double HazardAt(const v1::SurvivalTable& table, double time) {
  const auto& times = table.times();
  return After(table.hazards(), std::ranges::upper_bound(times, time) - times.begin(), 0);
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

std::vector<double> LogRankScores(std::span<const TimeToEvent> cases) {
  const TimeOrder order(cases);
  const std::vector<RiskStep> steps = KaplanMeier(cases);
  std::vector<double> scores(cases.size());
  double hazard = 0;
  for (size_t run = 0; run < steps.size(); ++run) {
    hazard += static_cast<double>(steps[run].events) / steps[run].at_risk;
    for (const uint32_t i : order.Run(run)) scores[i] = cases[i].event - hazard;
  }
  return scores;
}

TimeSpan SpanOfEvents(std::span<const TimeToEvent> cases) {
  std::vector<double> times;
  for (const auto& [time, event] : cases) {
    if (event) times.push_back(time);
  }
  return times.empty() ? TimeSpan() : TimeSpan{Quantile(times, 0.1), Quantile(times, 0.9)};
}

v1::SurvivalTable FitSurvivalTable(std::span<const TimeToEvent> cases,
                                   std::span<const double> risks) {
  constexpr size_t kCurveTimes = 100;
  std::vector<double> hazards;
  for (const double risk : risks) hazards.push_back(std::exp(Bounded(risk)));
  const std::vector<EfronSums> sums = SumRiskSets(cases, TimeOrder(cases), hazards);
  std::vector<std::pair<double, double>> cumulative;
  double hazard = 0;
  const std::vector<RiskStep> steps = KaplanMeier(cases);
  for (size_t run = 0; run < steps.size(); ++run) {
    if (steps[run].events > 0)
      cumulative.emplace_back(steps[run].time, hazard += sums[run].inverse);
  }
  v1::SurvivalTable table;
  AddThinned(cumulative, kCurveTimes, *table.mutable_times(), *table.mutable_hazards());
  table.set_median_risk(Quantile({risks.begin(), risks.end()}, 0.5));
  const auto [first, last] = SpanOfEvents(cases);
  table.add_brier_span(first);
  table.add_brier_span(last);
  return table;
}

std::vector<double> SurvivalCurve(const v1::SurvivalTable& table, double risk) {
  std::vector<double> curve;
  curve.reserve(table.hazards_size());
  const double relative = std::exp(Bounded(risk));
  for (const double hazard : table.hazards()) curve.push_back(std::exp(-hazard * relative));
  return curve;
}

absl::Status CheckTimeUnit(const v1::SurvivalTable& table, std::span<const TimeToEvent> cases,
                           std::span<const double> risks) {
  // A cohort may well be sicker or healthier, or be followed for longer or shorter. Only another
  // unit changes both its rate of events and its times by several times.
  constexpr double kFactor = 4;
  constexpr double kLeastEvents = 5;
  const double last = *table.times().rbegin();
  double observed = 0;
  double expected = 0;
  std::vector<double> times(cases.size());
  for (size_t i = 0; i < cases.size(); ++i) {
    times[i] = cases[i].time;
    observed += cases[i].event && times[i] <= last;
    expected += HazardAt(table, times[i]) * std::exp(Bounded(risks[i]));
  }
  const bool longer =
      expected > kFactor * observed + kLeastEvents && Quantile(times, 0.75) > 1.5 * last;
  const bool shorter =
      observed > kFactor * expected + kLeastEvents && Quantile(times, 0.9) < last / kFactor;
  if (!longer && !shorter) return absl::OkStatus();
  return Invalid("the times seem to be in another unit than in training: half of them lie between ",
                 Quantile(times, 0.25), " and ", Quantile(times, 0.75),
                 ", where most events of training came between ", table.brier_span(0), " and ",
                 table.brier_span(1),
                 "; convert them to the unit of training, such as days to months");
}

std::optional<IntegratedBrier> IntegratedBrier::Create(std::span<const TimeToEvent> cohort,
                                                       TimeSpan wanted) {
  // Past this, a few cases would stand for all.
  constexpr double kLeastUncensored = 0.1;
  IntegratedBrier brier;
  brier.span_ = wanted;
  double uncensored = 1;
  for (const RiskStep& step : KaplanMeier(cohort)) {
    if (step.censored == 0) continue;
    // At one time, events come before censoring.
    uncensored *= 1 - static_cast<double>(step.censored) / (step.at_risk - step.events);
    if (uncensored < kLeastUncensored) {
      if (step.time <= wanted.first) return std::nullopt;
      brier.span_.last = std::min(wanted.last, step.time);
      break;
    }
    brier.times_.push_back(step.time);
    brier.uncensored_.push_back(uncensored);
  }
  return wanted.last > 0 ? std::optional(brier) : std::nullopt;
}

double IntegratedBrier::Of(const v1::SurvivalTable& table, double risk, TimeToEvent truth) const {
  constexpr int kPoints = 100;
  const double relative = std::exp(Bounded(risk));
  Mean mean;
  for (int point = 0; point < kPoints; ++point) {
    const double time = std::lerp(span_.first, span_.last, (point + 0.5) / kPoints);
    const double survival = std::exp(-HazardAt(table, time) * relative);
    const bool alive = truth.time > time;
    const auto seen = alive ? std::ranges::upper_bound(times_, time)
                            : std::ranges::lower_bound(times_, truth.time);
    mean.Add(alive || truth.event
                 ? std::pow(survival - alive, 2) / After(uncensored_, seen - times_.begin(), 1)
                 : 0);
  }
  return *mean.Get();
}

}  // namespace milserve
