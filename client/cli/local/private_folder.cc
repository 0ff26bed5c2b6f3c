#include "client/cli/local/private_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <system_error>

#include "absl/strings/str_cat.h"
#include "core/base/text.h"

namespace milserve::client {
namespace {

namespace fs = std::filesystem;

// A folder is in use while this file in it is locked. It names the machine, since a lock on a
// shared disk may not reach the others.
std::string LockName() {
  utsname machine = {};
  uname(&machine);
  return absl::StrCat(".in-use-on-", machine.nodename);
}

void RemoveIfAbandoned(const fs::path& folder) {
  struct stat about = {};
  if (lstat(folder.c_str(), &about) != 0 || about.st_uid != geteuid() ||
      (about.st_mode & (S_IFMT | S_IRWXG | S_IRWXO)) != S_IFDIR) {
    return;
  }
  const int lock = open((folder / LockName()).c_str(), O_RDWR | O_NOFOLLOW | O_CLOEXEC);
  if (lock < 0) return;
  const bool abandoned = flock(lock, LOCK_EX | LOCK_NB) == 0;
  close(lock);
  if (abandoned) RemovePrivateFolder(folder);
}

}  // namespace

absl::StatusOr<std::string> MakePrivateFolder(const fs::path& parent) {
  std::error_code error;
  for (fs::directory_iterator entry(parent, error), end; entry != end; entry.increment(error)) {
    if (entry->path().filename().string().starts_with("milserve-")) RemoveIfAbandoned(*entry);
  }
  std::string path = parent / "milserve-XXXXXX";
  if (mkdtemp(path.data()) == nullptr)
    return absl::ErrnoToStatus(errno, "cannot make a folder in " + Printable(parent.string()));
  // It gets its name once it is locked. On a disk without locks, it is thus never swept.
  const fs::path draft = fs::path(path) / "lock";
  const int lock = open(draft.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  if (flock(lock, LOCK_EX | LOCK_NB) == 0) fs::rename(draft, fs::path(path) / LockName(), error);
  return path;
}

// The lock goes last, so that a removal that is cut short is taken up again.
void RemovePrivateFolder(const fs::path& folder) {
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
    if (entry->path().filename() != LockName()) fs::remove_all(*entry, error);
  }
  fs::remove_all(folder, error);
}

}  // namespace milserve::client
