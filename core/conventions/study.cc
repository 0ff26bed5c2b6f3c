#include "core/conventions/study.h"

#include <algorithm>

#include "core/base/status.h"
#include "core/base/text.h"
#include "core/conventions/events.h"
#include "core/conventions/labels.h"
#include "core/conventions/missing_codes.h"
#include "core/conventions/outcomes.h"
#include "core/conventions/partition.h"

namespace milserve {

absl::StatusOr<std::vector<std::string>> CheckOutcomes(BagList bags, const Study& study,
                                                       const std::string& label_column,
                                                       const StudyAnswers& answers, bool of_model) {
  TextColumn column{label_column, std::vector<std::string>(bags.size())};
  std::ranges::transform(bags, column.cells.begin(), &LabelledBag::label);
  if (!of_model && !answers.classes) MILSERVE_RETURN_IF_ERROR(RefuseMeasurements(column));
  MILSERVE_RETURN_IF_ERROR(RefuseMissingCodes(bags, study, label_column, answers.real_values));
  MILSERVE_RETURN_IF_ERROR(CheckClassNames(column));
  if (answers.event_value.empty())
    MILSERVE_RETURN_IF_ERROR(CheckEventMeaning(study.outcome.event_meaning()));
  std::vector<std::string> warnings;
  if (of_model) return warnings;
  MILSERVE_RETURN_IF_ERROR(RefuseLoneClasses(column));
  for (size_t i = 0; i < study.covariates.size(); ++i) {
    column.name = study.covariates[i].name();
    std::ranges::transform(bags, column.cells.begin(),
                           [&](const auto& bag) { return bag.covariates[i]; });
    if (!study.covariates[i].categorical()) MILSERVE_RETURN_IF_ERROR(RefuseDressedNumbers(column));
    warnings.push_back(DescribeLoneCategories(column));
  }
  std::erase(warnings, "");
  return warnings;
}

std::string DescribeGroupsInIds(BagList bags, const TextColumn& groups) {
  const Partition partition = Partition::ByKeys(groups.cells);
  for (size_t bag = 0; bag < bags.size(); ++bag) {
    if (partition.first[bag] == bag) continue;
    return absl::StrCat("the ", bags.size(), " bags are kept in ", partition.sets, " groups by ",
                        groups.name, ", as ", Quote(groups.cells[bag]), " holds ",
                        Quote(bags[partition.first[bag]].id), " and ", Quote(bags[bag].id),
                        "; if those do not belong together, add --no-groups");
  }
  return "";
}

}  // namespace milserve
