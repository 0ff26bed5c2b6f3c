#ifndef MILSERVE_SERVER_RPC_ADMISSION_H_
#define MILSERVE_SERVER_RPC_ADMISSION_H_

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>

#include "absl/status/status.h"
#include "server/rpc/call.h"

namespace milserve::server {

// A bag of 64 MiB, and room for the fields around it.
inline constexpr size_t kMaxMessageBytes = size_t{65} << 20;

// Bounds the calls in progress, by count in each lane and by the bytes that all hold.
// Nothing waits here: what does not fit is ResourceExhausted at once. Thread-safe.
class Admission {
 public:
  Admission(size_t max_predictions, size_t max_bytes);

  absl::Status Enter(Lane lane);
  void Leave(Lane lane) { --calls_[static_cast<size_t>(lane)]; }
  // `own` bytes are already held by the same call.
  absl::Status Hold(size_t bytes, size_t own);
  // For memory that exists already and cannot be refused.
  void Force(size_t bytes) { bytes_ += bytes; }
  void Release(size_t bytes) { bytes_ -= bytes; }

  // A message's size is known only once it has arrived. Until then, a large one is taken
  // to be like those before it or, if there has been none, to be what a fast link brings.
  size_t ExpectedBytes(std::chrono::nanoseconds arriving_for) const;
  void NoteLargeMessage(size_t bytes) {
    usual_large_bytes_ = std::max(bytes, (3 * usual_large_bytes_ + bytes) / 4);
  }

  // From now on only probes enter.
  void Close() { closed_ = true; }

  size_t calls(Lane lane) const { return calls_[static_cast<size_t>(lane)]; }
  size_t bytes() const { return bytes_; }
  size_t max_bytes() const { return max_bytes_; }

 private:
  const std::array<size_t, kLanes> max_calls_;
  const size_t max_bytes_;
  std::array<std::atomic<size_t>, kLanes> calls_ = {};
  std::atomic<size_t> bytes_ = 0;
  std::atomic<size_t> usual_large_bytes_ = 0;
  std::atomic<bool> closed_ = false;
};

}  // namespace milserve::server

#endif  // MILSERVE_SERVER_RPC_ADMISSION_H_
