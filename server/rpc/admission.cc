#include "server/rpc/admission.h"

namespace milserve::server {
namespace {

bool AddIfWithin(std::atomic<size_t>& total, size_t amount, size_t limit) {
  size_t seen = total;
  while (seen + amount <= limit) {
    if (total.compare_exchange_weak(seen, seen + amount)) return true;
  }
  return false;
}

}  // namespace

Admission::Admission(size_t max_predictions, size_t max_bytes)
    : max_calls_{max_predictions, 64, 256, 256, 1024}, max_bytes_(max_bytes) {}

absl::Status Admission::Enter(Lane lane) {
  const auto index = static_cast<size_t>(lane);
  if (!AddIfWithin(calls_[index], 1, max_calls_[index])) {
    return absl::ResourceExhaustedError(absl::StrCat("the server is busy with ", max_calls_[index],
                                                     " calls of this kind; try again later"));
  }
  // Checked after counting, so that whoever closes and then reads the count misses no call.
  if (!closed_ || lane == Lane::kProbe) return absl::OkStatus();
  Leave(lane);
  return absl::UnavailableError("the server is shutting down");
}

size_t Admission::ExpectedBytes(std::chrono::nanoseconds arriving_for) const {
  constexpr std::chrono::nanoseconds kPerByte(8);
  if (const size_t usual = usual_large_bytes_; usual > 0) return usual;
  return std::min({static_cast<size_t>(arriving_for / kPerByte), kMaxMessageBytes, max_bytes_});
}

absl::Status Admission::Hold(size_t bytes, size_t own) {
  if (AddIfWithin(bytes_, bytes, max_bytes_)) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      own + bytes > max_bytes_
          ? absl::StrCat("this call needs more memory than the server's --max-request-bytes, ",
                         max_bytes_)
          : "the server holds as many bytes of requests as it may; try again later");
}

}  // namespace milserve::server
