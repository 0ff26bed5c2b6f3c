#ifndef MILSERVE_SERVER_SERVICES_SCHEDULER_H_
#define MILSERVE_SERVER_SERVICES_SCHEDULER_H_

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <list>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>

#include "absl/functional/function_ref.h"
#include "core/base/parallel.h"

namespace milserve::server {

// Gives the threads for predictions to the models in turn, and notices when nothing moves.
// Thread-safe.
class Scheduler {
 public:
  using Clock = std::chrono::steady_clock;
  using Work = absl::FunctionRef<absl::Status()>;

  // `pool` has `threads` slots, and must outlive this.
  Scheduler(ThreadPool& pool, size_t threads, Clock::duration stall_timeout)
      : pool_(pool), stall_timeout_(stall_timeout), free_(threads) {}

  // Waits for the model's turn, then calls `work` on this thread. Cancelled if `stop` comes first.
  absl::Status Run(const std::string& model, const std::stop_token& stop, Work work);
  // Gives up at once if no thread is free.
  std::optional<absl::Status> TryRun(Work work);
  // For what a prediction waits for without computing, such as its model's file.
  absl::Status Await(Work work);

  // Callers of Run that have no thread yet.
  size_t waiting() const;
  // Whether work has waited for the whole timeout, in which none was done.
  bool stalled() const;

 private:
  struct Waiter {
    std::condition_variable_any turn = {};
    bool granted = false;
  };
  struct Queue {
    std::string model;
    std::list<Waiter*> waiters;
  };

  bool TakeTurn(const std::string& model, const std::stop_token& stop);
  void PassTurn();

  ThreadPool& pool_;
  const Clock::duration stall_timeout_;
  std::atomic<Clock::time_point> moved_at_;
  mutable std::mutex mutex_;
  size_t free_;
  size_t busy_ = 0;
  // The next to be served is first. None is empty.
  std::list<Queue> queues_;
};

}  // namespace milserve::server

#endif  // MILSERVE_SERVER_SERVICES_SCHEDULER_H_
