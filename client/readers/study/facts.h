// The outcome and the covariates of each bag, as text, while a table is read.
#ifndef MILSERVE_CLIENT_READERS_STUDY_FACTS_H_
#define MILSERVE_CLIENT_READERS_STUDY_FACTS_H_

#include <cstddef>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "client/cpp/bag_collection.h"
#include "client/readers/tables/cell_splitter.h"
#include "client/readers/tables/columns.h"
#include "client/readers/tables/outcome_columns.h"

namespace milserve::client {

// One column. Numbers have a decimal point, unless they are classes.
struct Fact {
  // Blank if no row spoke of that bag.
  const std::string& Of(size_t bag) const;
  // Notes the `value` that a row gives for the bag at `position`, as SetOnce does.
  absl::Status Set(size_t position, const std::string& bag_id, absl::string_view value);

  // Empty for a covariate or stratum that the table lacks.
  std::string name;
  // What a value is called in an error.
  std::string noun = "label";
  std::vector<std::string> values = {};
};

// As in OutcomeColumns.
struct Facts {
  Facts() = default;
  Facts(const Header& header, const OutcomeColumns& columns);

  // Notes one row. `plain` gives a column's cell as NumberReader::Plain does.
  absl::Status AddRow(const OutcomeColumns& columns, size_t position, const std::string& bag_id,
                      Cells cells, absl::FunctionRef<absl::StatusOr<std::string>(size_t)> plain);

  // Gives them to the bags, which are still at the positions of their rows.
  void MoveSitesTo(std::vector<Bag>& bags);

  v1::Task task = v1::TASK_CLASSES;
  std::vector<Fact> outcome;
  bool censored = false;
  std::vector<std::string> event_value;
  std::vector<Fact> covariates;
  std::vector<Fact> strata;
  std::vector<Fact> sites;
};

// Nobody asked for a bag's site, so two values are no fault. It is then unknown.
void MergeSite(absl::string_view value, std::string& held);

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_READERS_STUDY_FACTS_H_
