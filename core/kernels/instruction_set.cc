#include "core/kernels/instruction_set.h"

#include "core/base/status.h"
#include "hwy/targets.h"

namespace milserve {

std::vector<std::string> InstructionSets() {
  std::vector<std::string> names;
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    names.emplace_back(hwy::TargetName(target));
  }
  return names;
}

absl::Status UseInstructionSet(const std::string& name) {
  hwy::SetSupportedTargetsForTest(0);
  if (name.empty()) return absl::OkStatus();
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    if (name != hwy::TargetName(target)) continue;
    hwy::SetSupportedTargetsForTest(target);
    return absl::OkStatus();
  }
  return Invalid("this machine has no instruction set named ", name);
}

}  // namespace milserve
