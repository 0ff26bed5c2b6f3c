// Features whose values show that they are no measurement of an instance.
#ifndef MILSERVE_CORE_CONVENTIONS_FEATURE_BEHAVIOUR_H_
#define MILSERVE_CORE_CONVENTIONS_FEATURE_BEHAVIOUR_H_

#include <set>
#include <span>
#include <string>

#include "absl/status/status.h"
#include "core/bags/bag_view.h"

namespace milserve {

// An error, naming them, if features that are not `kept` count up or run like a clock within each
// bag, or have a name and differ between bags but never within one. `names` may be empty. Reads
// little of a sound feature.
absl::Status CheckFeatureBehaviour(std::span<const BagView> bags,
                                   std::span<const std::string> names,
                                   const std::set<size_t>& kept);

}  // namespace milserve

#endif  // MILSERVE_CORE_CONVENTIONS_FEATURE_BEHAVIOUR_H_
