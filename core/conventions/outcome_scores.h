// The outcome of any task as plain columns of numbers, for the rules that test the data.
#ifndef MILSERVE_CORE_CONVENTIONS_OUTCOME_SCORES_H_
#define MILSERVE_CORE_CONVENTIONS_OUTCOME_SCORES_H_

#include <span>
#include <string>
#include <vector>

#include "core/conventions/column.h"

namespace milserve {

struct OutcomeScore {
  // Such as `the label "tumour"` or `an event`.
  std::string name;
  bool yes_or_no;
  // For each bag; NaN where it is unknown.
  std::vector<double> values;
};

// One for each class, label, measurement, time or status, but at most 16: the commonest classes, or
// the first labels.
std::vector<OutcomeScore> ScoreOutcomes(BagList bags, const v1::Outcome& outcome);

// From 0, with the mean rank for ties. NaN stays.
std::vector<double> RanksOf(std::span<const double> values);

}  // namespace milserve

#endif  // MILSERVE_CORE_CONVENTIONS_OUTCOME_SCORES_H_
