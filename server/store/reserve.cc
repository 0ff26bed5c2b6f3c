#include "server/store/reserve.h"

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

void Reserve::Release() {
  if (ftruncate(file_.descriptor(), 0) != 0) return;
  held_ = 0;
  // A journalling file system hands the space out only once it has recorded that it is free.
  file_.Sync().IgnoreError();
}

}  // namespace milserve::server
