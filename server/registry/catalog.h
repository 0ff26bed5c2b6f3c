#ifndef MILSERVE_SERVER_REGISTRY_CATALOG_H_
#define MILSERVE_SERVER_REGISTRY_CATALOG_H_

#include <memory>
#include <string>
#include <vector>

#include "milserve/v1/models.pb.h"
#include "server/registry/model_slot.h"

namespace milserve::server {

// The model versions at one moment. Copies share their entries, so they are cheap.
class Catalog {
 public:
  struct Entry {
    v1::ModelVersion version;
    // Shared by all catalogs that list the version.
    std::shared_ptr<ModelSlot> slot;
  };
  using Entries = std::vector<std::shared_ptr<const Entry>>;

  // Adds or replaces a version. If it serves, the name's others no longer do. Quickest in the
  // order of versions().
  void Put(Entry entry);
  // Null if there is none. Version 0 of a name is the one that serves.
  const Entry* Find(const std::string& name, uint64_t version) const;
  // By name, then number.
  const Entries& versions() const { return versions_; }
  const Entries& served() const { return served_; }

  // Whether a version that should serve has failed or recovered since it was made.
  bool IsOutdated() const;
  size_t LoadedBytes() const;

  // Those that would serve if they could be loaded.
  std::vector<std::shared_ptr<ModelSlot>> faulty;
  int64_t generation = -1;

 private:
  Entries versions_;
  Entries served_;
};

}  // namespace milserve::server

#endif  // MILSERVE_SERVER_REGISTRY_CATALOG_H_
