#ifndef MILSERVE_SERVER_STORE_FILES_ACCESS_H_
#define MILSERVE_SERVER_STORE_FILES_ACCESS_H_

#include <sys/types.h>

#include <filesystem>
#include <optional>

#include "absl/status/statusor.h"

namespace milserve::server {

// Who may use the files of a store: their owner, and the group of its folder if that is shared.
// Others never may, whatever the umask.
class StoreAccess {
 public:
  // Creates the folder if need be. It is shared if its group may write to it on purpose: it is also
  // setgid, or closed to others, or `several_nodes` use it.
  static absl::StatusOr<StoreAccess> OfFolder(const std::filesystem::path& folder,
                                              bool several_nodes);

  // Sets the permissions of a file or folder. Leaves alone a link, what is missing, and what only
  // another user may change.
  void Apply(const std::filesystem::path& path) const;

 private:
  explicit StoreAccess(std::optional<gid_t> group) : group_(group) {}

  std::optional<gid_t> group_;
};

}  // namespace milserve::server

#endif  // MILSERVE_SERVER_STORE_FILES_ACCESS_H_
