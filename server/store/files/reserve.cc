#include "server/store/files/reserve.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <tuple>

namespace milserve::server {

absl::Status Reserve::Hold(uint64_t bytes) {
  constexpr uint64_t kLeastStep = 4096;
  if (held_ == bytes) return absl::OkStatus();
  held_ = std::min(held_, bytes);
  for (uint64_t step = bytes - held_; held_ < bytes; step = std::min(step, bytes - held_)) {
    const int error = posix_fallocate(file_.descriptor(), held_, step);
    if (error == 0) {
      held_ += step;
    } else if (step > kLeastStep) {
      step /= 2;
    } else {
      return FileError(error, "keep space back in", file_.path());
    }
  }
  std::ignore = ftruncate(file_.descriptor(), held_);
  return absl::OkStatus();
}

bool Reserve::Release(uint64_t bytes) {
  // The file may be that of an earlier run.
  const uint64_t size = file_.Size().value_or(0);
  const uint64_t kept = size - std::min(size, bytes);
  if (size == 0 || ftruncate(file_.descriptor(), kept) != 0) return false;
  held_ = std::min(held_, kept);
  // A journalling file system hands the space out only once it has recorded that it is free.
  file_.Sync().IgnoreError();
  return true;
}

}  // namespace milserve::server
