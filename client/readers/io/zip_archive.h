// Reading a zip archive, through libzip.
#ifndef MILSERVE_CLIENT_READERS_IO_ZIP_ARCHIVE_H_
#define MILSERVE_CLIENT_READERS_IO_ZIP_ARCHIVE_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

struct zip;       // NOLINT(readability-identifier-naming): libzip names it.
struct zip_file;  // NOLINT(readability-identifier-naming)

namespace milserve::client {

// One file of an archive, read from its start. The archive must outlive it.
class ZipEntry {
 public:
  // As the archive declares it. No more than this is ever unpacked.
  uint64_t size() const { return size_; }

  absl::Status Read(std::span<char> to);
  absl::Status Skip(uint64_t bytes);
  // Skips the rest, and checks the checksum.
  absl::Status Finish();

 private:
  friend class ZipArchive;
  ZipEntry(zip_file* file, uint64_t size);

  std::unique_ptr<zip_file, int (*)(zip_file*)> file_;
  uint64_t size_;
  uint64_t left_;
};

class ZipArchive {
 public:
  static absl::StatusOr<ZipArchive> Open(const std::string& path);

  // Without folders, and without what macOS adds.
  std::vector<std::string> Names() const;
  bool Has(const std::string& name) const;
  absl::StatusOr<ZipEntry> OpenEntry(const std::string& name) const;
  absl::StatusOr<std::string> ReadEntry(const std::string& name, size_t max_bytes) const;

 private:
  explicit ZipArchive(zip* archive);

  std::unique_ptr<zip, void (*)(zip*)> archive_;
};

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_READERS_IO_ZIP_ARCHIVE_H_
