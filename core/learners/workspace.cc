#include "core/learners/workspace.h"

#include "core/learners/working_set.h"

namespace milserve {

Workspace::Workspace(std::vector<BagView> bags, std::vector<uint32_t> strata, size_t stratum_count,
                     std::shared_ptr<const Preprocessor> preprocessor, Random random)
    : bags_(std::move(bags)),
      strata_(std::move(strata)),
      stratum_count_(stratum_count),
      preprocessor_(std::move(preprocessor)),
      random_(random) {}

absl::Status Workspace::PrepareWorkingSet(Progress progress) {
  if (working_set_) return absl::OkStatus();
  const size_t rows_per_bag = WorkingSetSize::Of(bags_, bags_.front().features()).rows_per_bag;
  MILSERVE_ASSIGN_OR_RETURN(
      working_set_, MakeWorkingSet(bags_, strata_, stratum_count_, *preprocessor_, rows_per_bag,
                                   random_.Fork(1), progress));
  return absl::OkStatus();
}

}  // namespace milserve
