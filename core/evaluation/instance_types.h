// Which types of instance, such as of cell, carry the difference between outcomes.
#ifndef MILSERVE_CORE_EVALUATION_INSTANCE_TYPES_H_
#define MILSERVE_CORE_EVALUATION_INSTANCE_TYPES_H_

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "core/model/localize.h"
#include "core/outcome/targets.h"
#include "milserve/v1/evidence.pb.h"

namespace milserve {

// The classes or labels that get a contrast, as Localize counts them; 0 for other tasks.
std::vector<size_t> ContrastedTargets(const Targets& targets);

// Adds the next contrast to a bag's sums. `details` has a valid type for each of its rows.
void AddTypeSums(const v1::InstanceDetails& details, const Localization& found, v1::TypeSums& sums);

// One for each contrasted target that has bags on both sides. `sums` are those of `bags`.
absl::StatusOr<std::vector<v1::TypeContrast>> ContrastTypes(const DataSet& data,
                                                            const Targets& targets,
                                                            const BagIndexes& bags,
                                                            std::span<const v1::TypeSums> sums,
                                                            Progress progress = {});

}  // namespace milserve

#endif  // MILSERVE_CORE_EVALUATION_INSTANCE_TYPES_H_
