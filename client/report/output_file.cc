#include "client/report/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <optional>
#include <random>
#include <streambuf>
#include <system_error>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/numbers.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace milserve::client {
namespace {

namespace fs = std::filesystem;

using Writer = absl::FunctionRef<void(std::ostream&)>;

constexpr const char* kOwnDescriptors = "/proc/self/fd";

absl::Status CannotWrite(const std::string& path, int error = errno) {
  return absl::ErrnoToStatus(error, "cannot write " + Printable(path));
}

class DescriptorBuffer final : public std::streambuf {
 public:
  explicit DescriptorBuffer(int descriptor) : descriptor_(descriptor) { Empty(); }

  // Returns the errno of the first failure so far, or 0.
  int Flush() {
    for (const char* next = pbase(); error_ == 0 && next < pptr();) {
      const ssize_t written = write(descriptor_, next, pptr() - next);
      if (written >= 0) {
        next += written;
      } else if (errno != EINTR) {
        error_ = errno;
      }
    }
    Empty();
    return error_;
  }

 protected:
  int_type overflow(int_type next) override {
    if (Flush() != 0) return traits_type::eof();
    return next == traits_type::eof() ? 0 : sputc(traits_type::to_char_type(next));
  }

 private:
  void Empty() { setp(bytes_.data(), bytes_.data() + bytes_.size()); }

  const int descriptor_;
  std::vector<char> bytes_ = std::vector<char>(65'536);
  int error_ = 0;
};

absl::Status WriteTo(int descriptor, const std::string& path, Writer write) {
  DescriptorBuffer buffer(descriptor);
  std::ostream out(&buffer);
  write(out);
  const int error = buffer.Flush();
  return error == 0 && out ? absl::OkStatus() : CannotWrite(path, error == 0 ? EIO : error);
}

// /dev/stdout and its like lead here. They are open already, perhaps for appending.
std::optional<int> OwnDescriptor(const fs::path& path) {
  std::error_code ignored;
  int descriptor = 0;
  if (absl::SimpleAtoi(path.filename().string(), &descriptor) &&
      fs::equivalent(path.parent_path(), kOwnDescriptors, ignored)) {
    return descriptor;
  }
  return std::nullopt;
}

// A new file in the folder of the one that it will replace. Where the file system allows, it has
// no name until it is whole, so that a killed process leaves nothing behind.
class Replacement {
 public:
  explicit Replacement(const fs::path& destination) : destination_(destination) {
    std::random_device random;
    name_ = destination.parent_path() / absl::StrCat(".milserve-", random(), "-", random());
    constexpr int kFlags = O_WRONLY | O_CLOEXEC;
    if (access(kOwnDescriptors, X_OK) == 0) {
      descriptor_ = open(destination.parent_path().c_str(), kFlags | O_TMPFILE, DEFFILEMODE);
    }
    if (descriptor_ >= 0) return;
    descriptor_ = open(name_.c_str(), kFlags | O_CREAT | O_EXCL, DEFFILEMODE);
    named_ = descriptor_ >= 0;
  }
  Replacement(const Replacement&) = delete;
  Replacement& operator=(const Replacement&) = delete;
  ~Replacement() {
    if (named_) unlink(name_.c_str());
    if (descriptor_ >= 0) close(descriptor_);
  }

  // Negative, with errno set, if the file could not be made.
  int descriptor() const { return descriptor_; }

  // As far as the user's rights and the file system allow.
  void CopyPermissions() const {
    struct stat old = {};
    if (stat(destination_.c_str(), &old) != 0) return;
    const bool same_group = fchown(descriptor_, old.st_uid, old.st_gid) == 0 ||
                            fchown(descriptor_, static_cast<uid_t>(-1), old.st_gid) == 0;
    fchmod(descriptor_, old.st_mode & (same_group ? ACCESSPERMS : S_IRWXU | S_IRWXO));
  }

  // False, with errno set, if the old file is still there.
  bool Commit() {
    if (fsync(descriptor_) != 0) return false;
    const std::string nameless = absl::StrCat(kOwnDescriptors, "/", descriptor_);
    named_ = named_ ||
             linkat(AT_FDCWD, nameless.c_str(), AT_FDCWD, name_.c_str(), AT_SYMLINK_FOLLOW) == 0;
    if (!named_ || rename(name_.c_str(), destination_.c_str()) != 0) return false;
    named_ = false;
    return true;
  }

 private:
  const fs::path destination_;
  fs::path name_;
  int descriptor_ = -1;
  bool named_ = false;
};

bool IsStream(const fs::path& path) {
  std::error_code ignored;
  return fs::is_other(path, ignored);
}

// A rename would also replace what the user may not write, and a link that leads nowhere.
absl::Status CheckExisting(const std::string& path) {
  std::error_code ignored;
  if (!fs::path(path).has_filename() || fs::is_directory(path, ignored)) {
    return CannotWrite(path, EISDIR);
  }
  return access(path.c_str(), W_OK) == 0 || errno == ENOENT ? absl::OkStatus() : CannotWrite(path);
}

}  // namespace

fs::path Destination(const fs::path& path) {
  constexpr int kMaxLinks = 40;
  std::error_code error;
  fs::path place = fs::absolute(path, error);
  for (int links = 0; links < kMaxLinks; ++links) {
    const fs::path folder = fs::weakly_canonical(place.parent_path(), error);
    if (error) break;
    place = folder / place.filename();
    if (OwnDescriptor(place) || !fs::is_symlink(place, error)) break;
    place = folder / fs::read_symlink(place, error);
  }
  return place;
}

absl::Status CheckWritable(const std::string& path) {
  const fs::path destination = Destination(path);
  if (const std::optional<int> descriptor = OwnDescriptor(destination)) {
    const int flags = fcntl(*descriptor, F_GETFL);
    return flags < 0 || (flags & O_ACCMODE) == O_RDONLY ? CannotWrite(path, EBADF)
                                                        : absl::OkStatus();
  }
  MILSERVE_RETURN_IF_ERROR(CheckExisting(path));
  if (IsStream(destination)) return absl::OkStatus();
  const Replacement trial(destination);
  return trial.descriptor() < 0 ? CannotWrite(path) : absl::OkStatus();
}

absl::Status WriteFile(const std::string& path, Writer write) {
  const fs::path destination = Destination(path);
  if (const std::optional<int> descriptor = OwnDescriptor(destination)) {
    return WriteTo(*descriptor, path, write);
  }
  MILSERVE_RETURN_IF_ERROR(CheckExisting(path));
  if (IsStream(destination)) {
    const int descriptor = open(destination.c_str(), O_WRONLY | O_CLOEXEC);
    if (descriptor < 0) return CannotWrite(path);
    const absl::Cleanup closer = [descriptor] { close(descriptor); };
    return WriteTo(descriptor, path, write);
  }
  Replacement file(destination);
  if (file.descriptor() < 0) return CannotWrite(path);
  file.CopyPermissions();
  MILSERVE_RETURN_IF_ERROR(WriteTo(file.descriptor(), path, write));
  return file.Commit() ? absl::OkStatus() : CannotWrite(path);
}

}  // namespace milserve::client
