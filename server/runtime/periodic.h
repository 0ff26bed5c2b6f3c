#ifndef MILSERVE_SERVER_RUNTIME_PERIODIC_H_
#define MILSERVE_SERVER_RUNTIME_PERIODIC_H_

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "absl/status/status.h"

namespace milserve::server {

// Calls `step` on a thread of its own, at once and then at intervals, until it is
// destroyed. Logs when the step begins to fail and when it recovers.
class Periodic {
 public:
  Periodic(const char* name, std::chrono::milliseconds interval,
           std::function<absl::Status()> step);

 private:
  std::jthread thread_;
};

}  // namespace milserve::server

#endif  // MILSERVE_SERVER_RUNTIME_PERIODIC_H_
