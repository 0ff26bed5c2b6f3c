#ifndef MILSERVE_SERVER_STORE_FILES_GARBAGE_H_
#define MILSERVE_SERVER_STORE_FILES_GARBAGE_H_

#include <chrono>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "server/store/files/blobs.h"
#include "server/store/sql/database.h"

namespace milserve::server {

// Takes off the disk what no row refers to. A writer checks for its blobs in its own transaction,
// so it either keeps them or is Aborted. Thread-safe.
class Garbage {
 public:
  Garbage(Database& database, const Blobs& blobs) : database_(database), blobs_(blobs) {}

  // Removes those of the blobs that nothing refers to, and that nobody has written for `grace`.
  absl::Status Remove(std::span<const std::string> names,
                      std::chrono::milliseconds grace = kAnyAge) const;
  // The same for all blobs.
  absl::Status RemoveAll(std::chrono::milliseconds grace) const;
  // After a deletion: gives back at once the space of those blobs and of the rows. What fails is
  // left to RemoveAll.
  void CleanUpAfter(std::span<const std::string> names) const;

  // Wipes the bags that no data set holds from the packs in the table `packs_to_wipe`: those that
  // the deleted `dataset` left there, or all if that is empty.
  absl::Status WipePacks(const std::string& dataset = {}) const;

  static absl::StatusOr<bool> IsAnyBlobUsed(Sql& sql);

 private:
  Database& database_;
  const Blobs& blobs_;
};

}  // namespace milserve::server

#endif  // MILSERVE_SERVER_STORE_FILES_GARBAGE_H_
