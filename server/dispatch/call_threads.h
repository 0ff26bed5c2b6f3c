#ifndef MILSERVE_SERVER_DISPATCH_CALL_THREADS_H_
#define MILSERVE_SERVER_DISPATCH_CALL_THREADS_H_

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>

#include "absl/status/status.h"

namespace milserve::server {

// Gives each handler that may wait a thread of its own, and keeps it a moment for the
// next. Admission bounds their number. Thread-safe.
class CallThreads {
 public:
  // Waits for all work.
  ~CallThreads();

  // ResourceExhausted if the system has no thread to give.
  absl::Status Start(std::function<void()> work);

 private:
  void Serve();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::condition_variable ended_;
  std::deque<std::function<void()>> queue_;
  size_t threads_ = 0;
  size_t idle_ = 0;
  bool stopping_ = false;
};

}  // namespace milserve::server

#endif  // MILSERVE_SERVER_DISPATCH_CALL_THREADS_H_
