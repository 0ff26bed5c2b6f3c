#ifndef MILSERVE_SERVER_REGISTRY_REGISTRY_H_
#define MILSERVE_SERVER_REGISTRY_REGISTRY_H_

#include <atomic>
#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/model/model.h"
#include "server/store/store.h"

namespace milserve::server {

// Holding one keeps its version alive, whatever happens to the name.
struct ServedModel {
  v1::ModelId id;
  ModelPtr model;
};
using ModelHandle = std::shared_ptr<const ServedModel>;

// The model versions that this server can answer with. Readers see an immutable catalog,
// which Refresh replaces only once the versions that it newly serves are loaded. It keeps
// answering while the database is away. Thread-safe.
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

  // Catches up with the store.
  absl::Status Refresh();

  // Null unless it is in memory. Never waits for the disk or the database.
  ModelHandle GetLoaded(const v1::ModelRef& ref) const;
  // NotFound, or DataLoss if that version's file is damaged.
  absl::StatusOr<ModelHandle> Get(const v1::ModelRef& ref);
  absl::StatusOr<v1::ModelVersion> Describe(const v1::ModelRef& ref) const;
  absl::StatusOr<std::string> ReadFile(const v1::ModelRef& ref) const;
  // By name, then number.
  std::vector<v1::ModelVersion> List() const;
  size_t CountLoaded() const;

 private:
  class Slot;
  struct Entry {
    v1::ModelVersion version;
    // Shared by all catalogs that list the version.
    std::shared_ptr<Slot> slot;
  };
  // Version 0 of a name is the one that it points to.
  using Catalog = std::map<std::pair<std::string, uint64_t>, Entry>;

  static void Insert(Catalog& catalog, const Entry& entry);
  std::shared_ptr<const Catalog> Snapshot() const;
  absl::StatusOr<Entry> Find(const v1::ModelRef& ref) const;
  static size_t LoadedBytes(const Catalog& catalog);
  void Trim(const Slot* keep) const;

  const Store* store_;
  size_t memory_;
  Catalog files_;
  std::mutex refresh_mutex_;
  std::atomic<int64_t> generation_ = -1;
  mutable std::mutex catalog_mutex_;
  std::shared_ptr<const Catalog> catalog_ = std::make_shared<Catalog>();
};

}  // namespace milserve::server

#endif  // MILSERVE_SERVER_REGISTRY_REGISTRY_H_
