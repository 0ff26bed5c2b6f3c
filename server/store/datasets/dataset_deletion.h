#ifndef MILSERVE_SERVER_STORE_DATASETS_DATASET_DELETION_H_
#define MILSERVE_SERVER_STORE_DATASETS_DATASET_DELETION_H_

#include "absl/status/statusor.h"
#include "milserve/v1/datasets.pb.h"
#include "server/store/files/blobs.h"
#include "server/store/sql/database.h"

namespace milserve::server {

// Deletes or erases a data set, takes its files off the disk, and says what is left of its bags.
// FailedPrecondition while an open job uses it. To erase may abort any write that is under way.
absl::StatusOr<v1::DeleteDatasetResponse> DeleteDatasetFrom(
    Database& database, const Blobs& blobs, const v1::DeleteDatasetRequest& request);

// Ends the erasures that a reader of the database held up. Unavailable while it still does.
absl::Status FinishErasures(Database& database);

}  // namespace milserve::server

#endif  // MILSERVE_SERVER_STORE_DATASETS_DATASET_DELETION_H_
