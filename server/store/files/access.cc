#include "server/store/files/access.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <tuple>

#include "core/base/status.h"
#include "server/store/files/file.h"

namespace milserve::server {
namespace {

// A new folder is shared only by several nodes, and then if the umask or its parent allows it.
absl::Status CreateStoreFolder(const std::filesystem::path& folder, bool several_nodes) {
  std::error_code error;
  const std::filesystem::path parent = std::filesystem::absolute(folder, error).parent_path();
  std::filesystem::create_directories(parent, error);
  if (mkdir(folder.c_str(), several_nodes ? 0770 : 0700) != 0)
    return errno == EEXIST ? absl::OkStatus() : FileError(errno, "create", folder);
  struct stat above = {};
  if (several_nodes && stat(parent.c_str(), &above) == 0 &&
      (above.st_mode & (S_IWGRP | S_IWOTH)) == S_IWGRP) {
    std::ignore = chown(folder.c_str(), -1, above.st_gid);
    chmod(folder.c_str(), 02770);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<StoreAccess> StoreAccess::OfFolder(const std::filesystem::path& folder,
                                                  bool several_nodes) {
  MILSERVE_RETURN_IF_ERROR(
      CreateStoreFolder(folder.has_filename() ? folder : folder.parent_path(), several_nodes));
  struct stat about = {};
  if (stat(folder.c_str(), &about) != 0) return FileError(errno, "open", folder);
  const mode_t mode = about.st_mode;
  const bool on_purpose = several_nodes || (mode & S_ISGID) != 0 || (mode & S_IRWXO) == 0;
  const bool shared = (mode & S_IWGRP) != 0 && on_purpose;
  return StoreAccess(shared ? std::optional(about.st_gid) : std::nullopt);
}

void StoreAccess::Apply(const std::filesystem::path& path) const {
  const absl::StatusOr<File> file = File::Open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  struct stat about = {};
  if (!file.ok() || fstat(file->descriptor(), &about) != 0) return;
  if (group_ && about.st_gid != *group_) std::ignore = fchown(file->descriptor(), -1, *group_);
  const mode_t of_folder = group_ ? 02770 : 0700;
  const mode_t wanted = S_ISDIR(about.st_mode) ? of_folder : of_folder & 0660;
  if ((about.st_mode & ALLPERMS) != wanted) fchmod(file->descriptor(), wanted);
}

}  // namespace milserve::server
