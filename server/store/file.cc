#include "server/store/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <random>
#include <system_error>

#include "core/base/status.h"

namespace milserve::server {

absl::Status FileError(int error_number, const char* action, const std::filesystem::path& path) {
  const std::string message = absl::StrCat("cannot ", action, " ", path.string(), ": ",
                                           std::generic_category().message(error_number));
  if (error_number == ENOSPC || error_number == EDQUOT || error_number == EFBIG) {
    return absl::ResourceExhaustedError(message + "; free space on the server's store");
  }
  return error_number == ENOENT ? absl::NotFoundError(message) : absl::InternalError(message);
}

absl::StatusOr<File> File::Open(const std::filesystem::path& path, int flags) {
  const int descriptor = open(path.c_str(), flags | O_CLOEXEC, 0600);
  if (descriptor < 0) return FileError(errno, "open", path);
  return File(descriptor, path);
}

File::File(File&& other) noexcept
    : descriptor_(std::exchange(other.descriptor_, -1)), path_(std::move(other.path_)) {}

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

absl::Status File::Write(absl::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(descriptor_, bytes.data(), bytes.size()));
    if (written < 0) return FileError(errno, "write", path_);
    bytes.remove_prefix(written);
  }
  return absl::OkStatus();
}

absl::Status File::Sync() const {
  return fsync(descriptor_) == 0 ? absl::OkStatus() : FileError(errno, "write", path_);
}

absl::StatusOr<std::unique_ptr<const MappedFile>> MappedFile::Open(
    const std::filesystem::path& path) {
  MILSERVE_ASSIGN_OR_RETURN(const File file, File::Open(path, O_RDONLY));
  struct stat about = {};
  if (fstat(file.descriptor(), &about) != 0) return FileError(errno, "read", path);
  const auto size = static_cast<size_t>(about.st_size);
  void* const memory =
      size == 0 ? nullptr : mmap(nullptr, size, PROT_READ, MAP_SHARED, file.descriptor(), 0);
  if (memory == MAP_FAILED) return FileError(errno, "map", path);
  return std::unique_ptr<const MappedFile>(
      new MappedFile({static_cast<const char*>(memory), size}));
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) munmap(const_cast<char*>(bytes_.data()), bytes_.size());
}

absl::StatusOr<std::string> ReadFile(const std::filesystem::path& path, size_t limit) {
  MILSERVE_ASSIGN_OR_RETURN(const File file, File::Open(path, O_RDONLY));
  std::string bytes;
  char block[1 << 16];
  while (const ssize_t count = TEMP_FAILURE_RETRY(read(file.descriptor(), block, sizeof block))) {
    if (count < 0) return FileError(errno, "read", path);
    if (bytes.size() + count > limit)
      return Invalid(path.string(), " is larger than ", limit, " bytes");
    bytes.append(block, count);
  }
  return bytes;
}

absl::Status SyncFolder(const std::filesystem::path& folder) {
  MILSERVE_ASSIGN_OR_RETURN(const File file, File::Open(folder, O_RDONLY | O_DIRECTORY));
  return file.Sync();
}

std::string RandomId() {
  std::random_device device;
  return absl::StrCat(
      absl::Hex(std::uniform_int_distribution<uint64_t>()(device), absl::kZeroPad16));
}

}  // namespace milserve::server
