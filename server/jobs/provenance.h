// What a job records of its own making.
#ifndef MILSERVE_SERVER_JOBS_PROVENANCE_H_
#define MILSERVE_SERVER_JOBS_PROVENANCE_H_

#include "absl/status/status.h"
#include "core/bags/data_set.h"
#include "milserve/v1/training.pb.h"

namespace milserve::server {

// InvalidArgument if it is past its limits.
absl::Status CheckOrigin(const v1::Origin& origin);

// Cuts the client's warnings down to their limits.
void TrimWarnings(v1::CreateJobRequest& request);

// All but the settings and the folds, as this release would run the request. `data` need not have
// features.
v1::Provenance ProvenanceOf(const v1::CreateJobRequest& request, const DataSet& data);

}  // namespace milserve::server

#endif  // MILSERVE_SERVER_JOBS_PROVENANCE_H_
