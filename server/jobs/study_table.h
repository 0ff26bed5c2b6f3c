#ifndef MILSERVE_SERVER_JOBS_STUDY_TABLE_H_
#define MILSERVE_SERVER_JOBS_STUDY_TABLE_H_

#include "absl/status/statusor.h"
#include "milserve/v1/training.pb.h"

namespace milserve::server {

// Reads the request's table into its manifest. The result has that manifest, the column that gave
// its groups, and warnings.
absl::StatusOr<v1::StudyReading> ReadStudyTable(const v1::CheckJobRequest& check);

}  // namespace milserve::server

#endif  // MILSERVE_SERVER_JOBS_STUDY_TABLE_H_
