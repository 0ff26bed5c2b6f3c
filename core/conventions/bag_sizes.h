#ifndef MILSERVE_CORE_CONVENTIONS_BAG_SIZES_H_
#define MILSERVE_CORE_CONVENTIONS_BAG_SIZES_H_

#include "absl/status/status.h"
#include "core/conventions/column.h"

namespace milserve {

// An error if the number of instances all but gives the outcome away. A model would then read the
// size from any features. Bags that are only somewhat larger in one class pass.
absl::Status RefuseTellingSizes(BagList bags, const v1::Outcome& outcome);

}  // namespace milserve

#endif  // MILSERVE_CORE_CONVENTIONS_BAG_SIZES_H_
