// Which columns of a table hold the outcome and the covariates.
#ifndef MILSERVE_CLIENT_READERS_TABLES_OUTCOME_COLUMNS_H_
#define MILSERVE_CLIENT_READERS_TABLES_OUTCOME_COLUMNS_H_

#include <cstddef>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/readers/read_options.h"
#include "client/readers/tables/columns.h"

namespace milserve::client {

struct OutcomeColumns {
  // The outcome's columns, then those of the covariates that the table has.
  std::vector<size_t> All() const;

  v1::Task task = v1::TASK_CLASSES;
  // The labels or the measurement; or one or two times and then the status. Empty if the table has
  // none.
  std::vector<size_t> outcome;
  // Whether the status has 1 for no event.
  bool censored = false;
  // The cells that a model took for events, where their meaning had to be stated.
  std::vector<std::string> event_value;
  // One for each of the options' covariates.
  std::vector<Column> covariates;
  // One for each of its strata. They may also have another role.
  std::vector<Column> strata;
  // Those that are named like a site or a batch, which may have another role too.
  std::vector<size_t> sites;
  std::vector<std::string> warnings;
};

// InvalidArgument if the flags of the outcome contradict each other.
absl::Status CheckOutcomeFlags(const ReadOptions& options);

// Unless the options or the model name it, the outcome is in the column `label`, or else in the
// `candidates`: the only one, or all for several labels. With more, an error lists them.
absl::StatusOr<OutcomeColumns> FindOutcomeColumns(const Header& header, const ReadOptions& options,
                                                  std::vector<size_t> candidates);

// Only the covariates and strata, and only by name: for data whose outcome is in a label table.
absl::StatusOr<OutcomeColumns> FindCovariatesByName(const Header& header,
                                                    const ReadOptions& options);

// All that the options and the model call the outcome's columns, the covariates and the strata.
std::vector<std::string> OutcomeNames(const ReadOptions& options);

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_READERS_TABLES_OUTCOME_COLUMNS_H_
