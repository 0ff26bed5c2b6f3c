#ifndef MILSERVE_CORE_LEARNERS_WORKSPACE_H_
#define MILSERVE_CORE_LEARNERS_WORKSPACE_H_

#include <any>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/base/progress.h"
#include "core/base/random.h"
#include "core/base/status.h"
#include "core/learners/scaled_bags.h"
#include "core/preprocess/preprocessor.h"

namespace milserve {

// The training bags under one preprocessing, with all that learners share: it is made once, and
// serves every inner fold and output. Threads may share the const methods.
class Workspace {
 public:
  // `strata` holds a number below `stratum_count` for each bag; see RowPicker.
  Workspace(std::vector<BagView> bags, std::vector<uint32_t> strata, size_t stratum_count,
            std::shared_ptr<const Preprocessor> preprocessor, Random random);

  std::span<const BagView> bags() const { return bags_; }
  const std::shared_ptr<const Preprocessor>& preprocessor() const { return preprocessor_; }
  // For learners to fork.
  Random random() const { return random_.Fork(2); }

  absl::Status PrepareWorkingSet(Progress progress);
  const ScaledBags& working_set() const { return *working_set_; }

  // Keeps the T that `make` returns, unless one of that name is there.
  template <typename T, typename Make>
  absl::Status Prepare(const std::string& name, const Make& make) {
    if (shared_.contains(name)) return absl::OkStatus();
    MILSERVE_ASSIGN_OR_RETURN(T made, make());
    shared_[name] = std::move(made);
    return absl::OkStatus();
  }
  template <typename T>
  const T& Get(const std::string& name) const {
    return std::any_cast<const T&>(shared_.at(name));
  }

 private:
  std::vector<BagView> bags_;
  std::vector<uint32_t> strata_;
  size_t stratum_count_;
  std::shared_ptr<const Preprocessor> preprocessor_;
  Random random_;
  std::optional<ScaledBags> working_set_;
  std::map<std::string, std::any> shared_;
};

}  // namespace milserve

#endif  // MILSERVE_CORE_LEARNERS_WORKSPACE_H_
