#ifndef MILSERVE_CORE_KERNELS_INSTRUCTION_SET_H_
#define MILSERVE_CORE_KERNELS_INSTRUCTION_SET_H_

#include <string>
#include <vector>

#include "absl/status/status.h"

namespace milserve {

// Those that both this build and this processor have, best first. The kernels use the first.
std::vector<std::string> InstructionSets();

// Makes the kernels use one of them, or the best if `name` is empty. For tests and
// benchmarks: no kernel may be running.
absl::Status UseInstructionSet(const std::string& name);

}  // namespace milserve

#endif  // MILSERVE_CORE_KERNELS_INSTRUCTION_SET_H_
