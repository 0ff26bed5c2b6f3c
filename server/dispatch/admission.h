#ifndef MILSERVE_SERVER_DISPATCH_ADMISSION_H_
#define MILSERVE_SERVER_DISPATCH_ADMISSION_H_

#include <array>
#include <cstddef>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "server/dispatch/call.h"

namespace milserve::server {

// Bounds the calls in progress, by count in each lane and by the bytes that all hold.
// Nothing waits here: what does not fit is ResourceExhausted at once. Thread-safe.
class Admission {
 public:
  class Ticket;

  Admission(size_t max_predictions, size_t max_bytes);

  // From now on only probes enter.
  void Close();

  size_t calls(Lane lane) const;
  size_t bytes() const;
  // Grows whenever a call takes memory.
  size_t reservations() const;
  size_t max_bytes() const { return max_bytes_; }

 private:
  struct Holding {
    size_t calls = 0;
    size_t bytes = 0;
  };
  using Claims = std::map<std::string, Holding>;
  struct LaneState {
    size_t limit;
    size_t calls = 0;
    // Handlers that still run although their calls have ended.
    size_t strays = 0;
    Claims by_model = {};
    Holding claimed = {};
  };

  const size_t max_bytes_;
  mutable std::mutex mutex_;
  std::array<LaneState, kLanes> lanes_;
  size_t bytes_ = 0;
  size_t reservations_ = 0;
  bool closed_ = false;
};

// All that one call holds, which it gives back when it is destroyed at the latest. Thread-safe.
class Admission::Ticket {
 public:
  explicit Ticket(Admission& admission) : admission_(admission) {}
  ~Ticket() { Leave(); }
  Ticket(const Ticket&) = delete;
  Ticket& operator=(const Ticket&) = delete;

  absl::Status Enter(Lane lane);
  // In place of the message before.
  absl::Status HoldMessage(size_t bytes);
  absl::Status Reserve(size_t bytes);
  // As Call::Claim.
  bool Claim(const std::string& model);

  // Frees the place of a call that has ended before its handler, and keeps the memory. So that
  // threads stay bounded, a lane has at most as many such handlers as places.
  void Abandon();
  // Keeps the place, and only the memory of an answer, which exists already and cannot be refused.
  void HoldAnswer(size_t bytes);
  void Leave();

 private:
  // These need the admission's mutex.
  absl::Status Resize(size_t& part, size_t bytes);
  void DropClaim();

  Admission& admission_;
  LaneState* lane_ = nullptr;
  bool stray_ = false;
  size_t message_bytes_ = 0;
  size_t reserved_bytes_ = 0;
  std::optional<Claims::iterator> claim_;
  size_t claimed_bytes_ = 0;
};

// Whether a call was refused for needing more memory than even an idle server allows.
bool NeverFits(const absl::Status& refusal);

}  // namespace milserve::server

#endif  // MILSERVE_SERVER_DISPATCH_ADMISSION_H_
