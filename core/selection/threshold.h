#ifndef MILSERVE_CORE_SELECTION_THRESHOLD_H_
#define MILSERVE_CORE_SELECTION_THRESHOLD_H_

#include <cstdint>
#include <span>

#include "milserve/v1/model.pb.h"

namespace milserve {

// The decision threshold of a two-class model. `out_of_fold` holds the log-odds of the
// training bags, and may be empty under the paper recipe.
v1::Threshold ChooseThreshold(const v1::TrainingSettings& settings,
                              std::span<const uint8_t> positive,
                              std::span<const double> out_of_fold);

}  // namespace milserve

#endif  // MILSERVE_CORE_SELECTION_THRESHOLD_H_
