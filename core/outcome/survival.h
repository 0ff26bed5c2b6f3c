// Times to an event, some of them right-censored.
#ifndef MILSERVE_CORE_OUTCOME_SURVIVAL_H_
#define MILSERVE_CORE_OUTCOME_SURVIVAL_H_

#include <span>
#include <vector>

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

// From the training bags, at least one of which has an event, and their out-of-fold risks.
v1::SurvivalTable FitSurvivalTable(std::span<const TimeToEvent> cases,
                                   std::span<const double> risks);
// The chance to pass each of the table's times without an event.
std::vector<double> SurvivalCurve(const v1::SurvivalTable& table, double risk);
// One case's term of Graf's integrated Brier score.
double IntegratedBrier(const v1::SurvivalTable& table, double risk, TimeToEvent truth);

}  // namespace milserve

#endif  // MILSERVE_CORE_OUTCOME_SURVIVAL_H_
