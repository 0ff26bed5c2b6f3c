// Times to an event, some of them right-censored.
#ifndef MILSERVE_CORE_OUTCOME_SURVIVAL_H_
#define MILSERVE_CORE_OUTCOME_SURVIVAL_H_

#include <optional>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "core/outcome/objective.h"
#include "milserve/v1/model.pb.h"

namespace milserve {

struct TimeToEvent {
  double time;
  // False if observation ended first.
  bool event;
};

// Cox's partial likelihood, with Efron's rule for tied events.
ObjectivePtr CoxObjective(std::span<const TimeToEvent> cases, std::vector<double> offsets = {});

// A time at which some cases left observation.
struct RiskStep {
  double time = 0;
  // Just before it.
  size_t at_risk = 0;
  size_t events = 0;
  size_t censored = 0;
  // Kaplan and Meier's estimate of the share without an event just after it.
  double survival = 1;
};
// Earliest first.
std::vector<RiskStep> KaplanMeier(std::span<const TimeToEvent> cases);

// For each case, its event less the events that the others' times lead one to expect of it.
std::vector<double> LogRankScores(std::span<const TimeToEvent> cases);

struct TimeSpan {
  double first = 0;
  double last = 0;
};
// From the 10th to the 90th percentile of the event times; empty without events.
TimeSpan SpanOfEvents(std::span<const TimeToEvent> cases);

// From the training bags, at least one of which has an event, and their out-of-fold risks.
v1::SurvivalTable FitSurvivalTable(std::span<const TimeToEvent> cases,
                                   std::span<const double> risks);
// The chance to pass each of the table's times without an event.
std::vector<double> SurvivalCurve(const v1::SurvivalTable& table, double risk);

// InvalidArgument if the times of these cases are plainly in another unit than the table's.
absl::Status CheckTimeUnit(const v1::SurvivalTable& table, std::span<const TimeToEvent> cases,
                           std::span<const double> risks);

// Graf's integrated Brier score in one cohort, from which it estimates censoring. Immutable.
class IntegratedBrier {
 public:
  // Over as much of `wanted` as the cohort was followed. Absent if that is nothing.
  static std::optional<IntegratedBrier> Create(std::span<const TimeToEvent> cohort,
                                               TimeSpan wanted);

  TimeSpan span() const { return span_; }
  // The term of one of the cohort's cases. The score is their mean.
  double Of(const v1::SurvivalTable& table, double risk, TimeToEvent truth) const;

 private:
  IntegratedBrier() = default;

  TimeSpan span_;
  // The chance to be still under observation just after each time.
  std::vector<double> times_;
  std::vector<double> uncensored_;
};

}  // namespace milserve

#endif  // MILSERVE_CORE_OUTCOME_SURVIVAL_H_
