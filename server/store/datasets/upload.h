#ifndef MILSERVE_SERVER_STORE_DATASETS_UPLOAD_H_
#define MILSERVE_SERVER_STORE_DATASETS_UPLOAD_H_

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/base/sha256.h"
#include "server/store/datasets/dataset_store.h"

namespace milserve::server {

// Receives the features that a manifest needs and the store lacks, in bounded memory.
// Nothing is visible before Finish, and an error leaves it useless. For one thread.
class Upload {
 public:
  // InvalidArgument for a malformed manifest; ResourceExhausted for one past `max_bytes`
  // or the free disk.
  static absl::StatusOr<std::unique_ptr<Upload>> Begin(const DatasetStore& datasets,
                                                       const Blobs& blobs,
                                                       v1::DatasetManifest manifest,
                                                       uint64_t max_bytes);

  // Positions in the manifest, ascending.
  const std::vector<uint32_t>& missing() const { return missing_; }
  // The next bytes of those bags. InvalidArgument for a value that is not finite, or a
  // bag that does not have its hash.
  absl::Status Add(absl::string_view bytes);
  absl::StatusOr<v1::Dataset> Finish(const std::string& description);

 private:
  Upload(const DatasetStore& datasets, const Blobs& blobs) : datasets_(datasets), blobs_(blobs) {}
  absl::Status Plan(uint64_t max_bytes);
  // Takes whole rows of the current bag from the front of `bytes`.
  absl::Status TakeRows(absl::string_view& bytes);

  const DatasetStore& datasets_;
  const Blobs& blobs_;
  store::DatasetRecord record_;
  size_t row_bytes_ = 0;
  std::vector<uint32_t> missing_;
  std::string pack_;
  std::optional<BlobWriter> writer_;
  // Bytes that do not yet make a row.
  std::string pending_;
  size_t bags_done_ = 0;
  size_t rows_done_ = 0;
  Sha256 bag_hash_;
};

}  // namespace milserve::server

#endif  // MILSERVE_SERVER_STORE_DATASETS_UPLOAD_H_
