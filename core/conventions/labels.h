// Whether labels are the classes that they seem to be. A missing label is passed over.
#ifndef MILSERVE_CORE_CONVENTIONS_LABELS_H_
#define MILSERVE_CORE_CONVENTIONS_LABELS_H_

#include <span>
#include <string>

#include "absl/status/status.h"
#include "core/conventions/column.h"

namespace milserve {

// An error if it is unclear whether two labels are one class, or there are too many.
absl::Status CheckClassNames(const TextColumn& labels);

// An error if the labels are numbers that look measured, and not like the codes of classes.
absl::Status RefuseMeasurements(const TextColumn& labels);

// Among three or more classes, one of a single bag is most likely a slip.
absl::Status RefuseLoneClasses(const TextColumn& labels);

}  // namespace milserve

#endif  // MILSERVE_CORE_CONVENTIONS_LABELS_H_
