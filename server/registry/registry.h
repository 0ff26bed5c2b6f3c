#ifndef MILSERVE_SERVER_REGISTRY_REGISTRY_H_
#define MILSERVE_SERVER_REGISTRY_REGISTRY_H_

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/registry/catalog.h"
#include "server/store/store.h"

namespace milserve::server {

// The model versions that this server can answer with. Readers see an immutable catalog,
// which Refresh replaces once the versions that it newly serves are loaded, or have had a few
// seconds for that. If an unpinned name's version cannot be loaded, the newest of its stand-ins
// that can answers for the name. It keeps answering while the database is away. Thread-safe.
class Registry {
 public:
  // `store` may be null. Past `memory` bytes, the models unused for longest are unloaded.
  Registry(const Store* store, size_t memory);
  ~Registry();

  // Serves a model file as version 1 of a name that the store can then not use. Call it
  // before any other method.
  absl::Status AddFile(const std::string& name, std::string bytes);
  // FailedPrecondition if AddFile has taken the name.
  absl::Status CheckWritable(const std::string& name) const;

  // Catches up with the store, and with files that were found damaged or have been restored.
  absl::Status Refresh(StillWanted still_wanted = absl::OkStatus);

  // Null unless it is in memory. Never waits for the disk or the database.
  ModelHandle GetLoaded(const v1::ModelRef& ref) const;
  // NotFound, or an error of ModelSlot::Load or of `still_wanted`, which is asked while it waits.
  absl::StatusOr<ModelHandle> Get(const v1::ModelRef& ref,
                                  StillWanted still_wanted = absl::OkStatus);
  absl::StatusOr<v1::ModelVersion> Describe(const v1::ModelRef& ref) const;
  absl::StatusOr<std::string> ReadFile(const v1::ModelRef& ref) const;
  // By name, then number.
  std::vector<v1::ModelVersion> List() const;
  size_t CountLoaded() const;

 private:
  using Entry = Catalog::Entry;

  // The versions that were added between the two generations. Empty if anything else happened.
  absl::StatusOr<std::vector<StoredVersion>> ReadAdditions(const Catalog& before,
                                                           int64_t generation) const;
  absl::StatusOr<Catalog> ReadCatalog(const Catalog& before, int64_t generation) const;
  // Loads what newly serves while memory lasts, and puts stand-ins in place.
  absl::Status Prepare(const Catalog& before, Catalog& after) const;
  std::shared_ptr<const Catalog> Snapshot() const;
  absl::StatusOr<Entry> Find(const v1::ModelRef& ref) const;
  void Trim(const ModelSlot* keep) const;

  const Store* store_;
  size_t memory_;
  Catalog files_;
  std::mutex refresh_mutex_;
  mutable std::mutex catalog_mutex_;
  std::shared_ptr<const Catalog> catalog_ = std::make_shared<Catalog>();
};

}  // namespace milserve::server

#endif  // MILSERVE_SERVER_REGISTRY_REGISTRY_H_
