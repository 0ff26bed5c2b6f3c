#ifndef MILSERVE_SERVER_STORE_MODEL_STORE_H_
#define MILSERVE_SERVER_STORE_MODEL_STORE_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "milserve/v1/models.pb.h"
#include "server/store/blobs.h"
#include "server/store/database.h"

namespace milserve::server {

// InvalidArgument unless it is a name that a model may have.
absl::Status CheckModelName(const std::string& name);
absl::Status NoSuchModel(const v1::ModelRef& ref);

// A model file that is on disk, but not yet a version.
struct StagedModel {
  std::string name;
  // Whether an unpinned name should move to it.
  bool follows;
  std::string digest;
  std::string blob;
  int64_t bytes;
};

struct StoredVersion {
  v1::ModelVersion version;
  std::string blob;
};

// Thread-safe.
class ModelStore {
 public:
  ModelStore(Database& database, const Blobs& blobs) : database_(database), blobs_(blobs) {}

  // InvalidArgument unless `file` is a model that loads.
  absl::StatusOr<StagedModel> Stage(const std::string& name, bool follows,
                                    const std::string& file) const;
  // Gives it the name's next version, within the caller's transaction or its own.
  absl::StatusOr<v1::ModelId> Publish(Sql& sql, const StagedModel& model,
                                      const std::string& job_id) const;
  absl::StatusOr<v1::ModelId> Publish(const StagedModel& model) const;

  // Changes whenever List would.
  absl::StatusOr<int64_t> Generation() const;
  absl::StatusOr<std::vector<StoredVersion>> List() const;
  // Without a number, the version that the name points to.
  absl::StatusOr<StoredVersion> Find(const v1::ModelRef& ref) const;

  // Without a number, to the newest. Returns the version.
  absl::StatusOr<uint64_t> Pin(const v1::ModelRef& ref) const;
  absl::Status Unpin(const std::string& name) const;
  // Without a number, all versions. Returns those deleted.
  absl::StatusOr<std::vector<uint64_t>> Delete(const v1::ModelRef& ref) const;

 private:
  Database& database_;
  const Blobs& blobs_;
};

}  // namespace milserve::server

#endif  // MILSERVE_SERVER_STORE_MODEL_STORE_H_
