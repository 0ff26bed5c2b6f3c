// Keeping what a model was trained on out of its test.
#ifndef MILSERVE_CORE_EVALUATION_OVERLAP_H_
#define MILSERVE_CORE_EVALUATION_OVERLAP_H_

#include <span>

#include "absl/status/statusor.h"
#include "core/bags/data_set.h"
#include "core/model/model.h"

namespace milserve {

// Fills a model's records of its training bags and groups. `data` is screened.
void RecordTrainingBags(const DataSet& data, std::span<const uint32_t> bags, v1::ModelData& model);

// Adds further bags that a model has seen to its records, but not their groups.
absl::Status AddTrainingBags(const DataSet& data, std::span<const uint32_t> bags,
                             v1::ModelData& model);

// As in v1::TestWork.
struct OverlapRules {
  bool leave_out_seen = false;
  bool other_cohort = false;
};

// The bags of `data`, which is screened, on which the model can be tested honestly.
// FailedPrecondition if it was trained on some or on near copies, or if groups or ids show other
// bags of the same subjects, unless the rules
// leave those out. `training` is the model's training data set, if that is at hand. Without it
// only the model's sketch of the groups is known, which shows an overlap of several groups.
absl::StatusOr<BagIndexes> FindNewBags(const Model& model, const DataSet& data,
                                       const DataSet* training, OverlapRules rules);

}  // namespace milserve

#endif  // MILSERVE_CORE_EVALUATION_OVERLAP_H_
