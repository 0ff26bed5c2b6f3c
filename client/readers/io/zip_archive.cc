#include "client/readers/io/zip_archive.h"

#include <zip.h>

#include <algorithm>
#include <cerrno>

#include "core/base/status.h"
#include "core/base/text.h"

namespace milserve::client {
namespace {

absl::Status DamagedArchive() {
  return Invalid("it is not a whole zip archive, or is damaged; copy it again");
}

}  // namespace

ZipEntry::ZipEntry(zip_file* file, uint64_t size)
    : file_(file, zip_fclose), size_(size), left_(size) {}

absl::Status ZipEntry::Read(std::span<char> to) {
  if (to.size() > left_ || zip_fread(file_.get(), to.data(), to.size()) != std::ssize(to)) {
    return DamagedArchive();
  }
  left_ -= to.size();
  return absl::OkStatus();
}

absl::Status ZipEntry::Skip(uint64_t bytes) {
  std::vector<char> piece;
  for (; bytes > 0; bytes -= piece.size()) {
    piece.resize(std::min<uint64_t>(bytes, 65'536));
    MILSERVE_RETURN_IF_ERROR(Read(piece));
  }
  return absl::OkStatus();
}

absl::Status ZipEntry::Finish() {
  MILSERVE_RETURN_IF_ERROR(Skip(left_));
  char beyond = 0;
  return zip_fread(file_.get(), &beyond, 1) == 0 ? absl::OkStatus() : DamagedArchive();
}

ZipArchive::ZipArchive(zip* archive) : archive_(archive, zip_discard) {}

absl::StatusOr<ZipArchive> ZipArchive::Open(const std::string& path) {
  int code = 0;
  zip* archive = zip_open(path.c_str(), ZIP_RDONLY, &code);
  if (archive != nullptr) return ZipArchive(archive);
  if (code != ZIP_ER_NOENT && code != ZIP_ER_OPEN) return DamagedArchive();
  return absl::ErrnoToStatus(code == ZIP_ER_NOENT ? ENOENT : EACCES, "cannot open it");
}

std::vector<std::string> ZipArchive::Names() const {
  std::vector<std::string> names;
  for (zip_int64_t i = 0; i < zip_get_num_entries(archive_.get(), 0); ++i) {
    const char* name = zip_get_name(archive_.get(), i, 0);
    if (name != nullptr) names.emplace_back(name);
  }
  std::erase_if(names, [](const std::string& name) {
    return name.ends_with('/') || name.starts_with("__MACOSX/") || name.ends_with(".DS_Store");
  });
  return names;
}

bool ZipArchive::Has(const std::string& name) const {
  return zip_name_locate(archive_.get(), name.c_str(), 0) >= 0;
}

absl::StatusOr<ZipEntry> ZipArchive::OpenEntry(const std::string& name) const {
  zip_stat_t entry;
  zip_file* file = zip_stat(archive_.get(), name.c_str(), 0, &entry) == 0
                       ? zip_fopen_index(archive_.get(), entry.index, 0)
                       : nullptr;
  if (file != nullptr) return ZipEntry(file, entry.size);
  return Invalid("cannot unpack ", Quote(name),
                 " from the archive: ", zip_strerror(archive_.get()));
}

absl::StatusOr<std::string> ZipArchive::ReadEntry(const std::string& name, size_t max_bytes) const {
  MILSERVE_ASSIGN_OR_RETURN(ZipEntry entry, OpenEntry(name));
  if (entry.size() > max_bytes) {
    return Invalid(Quote(name), " would unpack to ", entry.size(), " bytes, past the limit of ",
                   max_bytes);
  }
  // In pieces, so that a false size sets no memory aside.
  std::string bytes;
  while (bytes.size() < entry.size()) {
    const size_t held = bytes.size();
    bytes.resize(std::min<uint64_t>(entry.size(), held + (1 << 20)));
    MILSERVE_RETURN_IF_ERROR(entry.Read(std::span(bytes).subspan(held)));
  }
  MILSERVE_RETURN_IF_ERROR(entry.Finish());
  return bytes;
}

}  // namespace milserve::client
