#include "client/readers/io/file_version.h"

#include <sys/stat.h>

#include <memory>
#include <utility>

#include "core/base/status.h"
#include "core/base/text.h"

namespace milserve::client {
namespace {

class GuardedRows final : public RowSource {
 public:
  GuardedRows(FileVersion version, Rows rows)
      : version_(std::move(version)), rows_(std::move(rows)) {}

  absl::Status ForEachBlock(size_t block_rows, BlockVisitor visit) const override {
    absl::Status status = rows_->ForEachBlock(block_rows, [&](BagView block) {
      MILSERVE_RETURN_IF_ERROR(version_.Check());
      return visit(block);
    });
    // A change is the true cause of whatever else went wrong.
    if (!status.ok()) MILSERVE_RETURN_IF_ERROR(version_.Check());
    return status;
  }

 private:
  const FileVersion version_;
  const Rows rows_;
};

}  // namespace

FileVersion::FileVersion(std::string path) : path_(std::move(path)), stamp_(CurrentStamp()) {}

FileVersion::Stamp FileVersion::CurrentStamp() const {
  struct stat file = {};
  if (stat(path_.c_str(), &file) != 0 || !S_ISREG(file.st_mode)) return {};
  return {static_cast<int64_t>(file.st_ino), file.st_size, file.st_mtim.tv_sec,
          file.st_mtim.tv_nsec};
}

absl::Status FileVersion::Check() const {
  if (CurrentStamp() == stamp_) return absl::OkStatus();
  return absl::DataLossError(
      Printable(path_) + " changed while it was read; run the command again once it is complete");
}

Rows FileVersion::Guard(Rows rows) const {
  return std::make_shared<GuardedRows>(*this, std::move(rows));
}

}  // namespace milserve::client
