// Gaps that follow the outcome. To leave out the bags that have them would bias every answer.
#ifndef MILSERVE_CORE_CONVENTIONS_GAPS_H_
#define MILSERVE_CORE_CONVENTIONS_GAPS_H_

#include <span>
#include <string>

#include "absl/status/status.h"
#include "core/conventions/column.h"

namespace milserve {

// An error if the times that are NaN are mostly those of one status.
absl::Status CheckGapsInTimes(const std::string& column, std::span<const double> times,
                              std::span<const double> events);

// An error if the bags that lack this covariate are mostly those of one class, label or status.
absl::Status CheckGapsInCovariate(BagList bags, const Study& study, size_t covariate);

}  // namespace milserve

#endif  // MILSERVE_CORE_CONVENTIONS_GAPS_H_
