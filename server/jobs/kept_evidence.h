// What an evaluation keeps of its bags' instances: heat maps, and sums by type of instance. Each
// fold of the first repeat writes one RecordFile.
#ifndef MILSERVE_SERVER_JOBS_KEPT_EVIDENCE_H_
#define MILSERVE_SERVER_JOBS_KEPT_EVIDENCE_H_

#include <span>

#include "core/model/model.h"
#include "core/outcome/targets.h"
#include "milserve/v1/training.pb.h"
#include "server/store/store.h"

namespace milserve::server {

// Explains the bags that `result` has predictions for, as far as the options need it, and names
// the blob in `result`. It holds one bag's explanation at a time.
absl::Status KeepEvidence(const Blobs& blobs, const v1::EvidenceOptions& options,
                          const Model& model, const DataSet& data, const Targets& targets,
                          v1::SplitResult& result, Progress progress);

// Fills the report's `heat_maps` and `type_contrasts`.
absl::Status SumUpEvidence(const Blobs& blobs, const DataSet& data, const Targets& targets,
                           std::span<const v1::SplitResult> results, v1::EvaluationReport& report,
                           Progress progress);

// The whole map. `job` is an evaluation that has succeeded. FailedPrecondition if it kept none, and
// NotFound if it has none of that bag.
absl::StatusOr<v1::HeatMap> ReadHeatMap(const Store& store, const v1::Job& job,
                                        const std::string& bag_id);

}  // namespace milserve::server

#endif  // MILSERVE_SERVER_JOBS_KEPT_EVIDENCE_H_
