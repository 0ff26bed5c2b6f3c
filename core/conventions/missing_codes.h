// Numbers such as 999 and -9, which some programs write for a missing value.
#ifndef MILSERVE_CORE_CONVENTIONS_MISSING_CODES_H_
#define MILSERVE_CORE_CONVENTIONS_MISSING_CODES_H_

#include <span>
#include <string>

#include "absl/status/status.h"
#include "core/conventions/column.h"

namespace milserve {

// Each of `codes` is NUMBER, or COLUMN=NUMBER.
absl::Status BlankMissingCodes(std::span<const std::string> codes, TextColumn& column);

// An error if a usual code stands far apart from all other values of the labels, the measurement,
// the time or a covariate, unless `real_values` has it, written as above.
absl::Status RefuseMissingCodes(BagList bags, const Study& study, const std::string& label_column,
                                std::span<const std::string> real_values);

// Whether a value is a usual code, and far outside the range of a column's real values.
bool StandsApartAsCode(double value, double least, double most);

}  // namespace milserve

#endif  // MILSERVE_CORE_CONVENTIONS_MISSING_CODES_H_
