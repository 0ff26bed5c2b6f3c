// From the text of a table's cells to the bags' outcomes.
#ifndef MILSERVE_CORE_CONVENTIONS_OUTCOMES_H_
#define MILSERVE_CORE_CONVENTIONS_OUTCOMES_H_

#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/conventions/column.h"

namespace milserve {

struct OutcomeTable {
  v1::Task task = v1::TASK_CLASSES;
  // The class, the measurement or each label; or one or two columns of times, and then the status.
  std::vector<TextColumn> columns = {};
  // Whether the status has 1 for no event.
  bool censored = false;
};

struct BagOutcomes {
  v1::Outcome outcome;
  // For each bag, one of the two, as in LabelledBag. A value that is missing is NaN.
  std::vector<std::string> labels;
  std::vector<std::vector<double>> values;
  std::vector<std::string> warnings;
};

// Each column has a cell for each of `ids`. One that is neither missing nor understood is an error.
absl::StatusOr<BagOutcomes> ReadOutcomes(OutcomeTable table, std::span<const std::string> ids,
                                         const StudyAnswers& answers);

// An error for numbers such as "61 years", ">89" or "1 234", which would each become a category.
absl::Status RefuseDressedNumbers(const TextColumn& covariate);

// Empty, or a warning of categories such as "female." beside "female".
std::string DescribeLoneCategories(const TextColumn& covariate);

}  // namespace milserve

#endif  // MILSERVE_CORE_CONVENTIONS_OUTCOMES_H_
