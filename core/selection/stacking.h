// The one rule by which candidates are weighed.
#ifndef MILSERVE_CORE_SELECTION_STACKING_H_
#define MILSERVE_CORE_SELECTION_STACKING_H_

#include <span>
#include <vector>

#include "core/learners/syllabus.h"

namespace milserve {

// Out-of-fold scores of all training bags.
struct Column {
  std::span<const double> scores;
  // Whether each score is from one fold's member, where a model would take the mean of all folds'.
  // That mean does better than these scores show.
  bool averaged = true;
};

struct Stacking {
  // For each column. The shares add up to 1, and a weight is a share in units of the column's
  // spread.
  std::vector<double> shares = {};
  std::vector<double> weights = {};
  // The weighted sum for each bag, under weights that were found without the bag's fold. So it is
  // as good as it will be on new bags, however many columns there were to choose from.
  std::vector<double> scores = {};
  // The correlation of their ranks with the response, in standard errors.
  double ranking = 0;
};

// Regresses the output's response on the columns, with weights that cannot be negative. A penalty
// spreads the weight over the columns that rank the bags about as well as the best, most where the
// evidence is weak. With more than eight outputs, each column is judged alone, on all bags.
Stacking Stack(std::span<const Column> columns, const Syllabus& syllabus, size_t output);

}  // namespace milserve

#endif  // MILSERVE_CORE_SELECTION_STACKING_H_
