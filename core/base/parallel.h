// Nested parallel loops on a bounded number of threads.
#ifndef MILSERVE_CORE_BASE_PARALLEL_H_
#define MILSERVE_CORE_BASE_PARALLEL_H_

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace milserve {

// Calls body(0) to body(count - 1), in parallel if the caller is inside
// ThreadPool::Run and in order if not. An error stops further calls from starting;
// the one with the lowest index is returned.
absl::Status ParallelFor(size_t count, absl::FunctionRef<absl::Status(size_t)> body);

// The same for many small items, which it hands out in runs from `first` up to `end`.
absl::Status ParallelForRuns(size_t count,
                             absl::FunctionRef<absl::Status(size_t first, size_t end)> body);
// Calls `body` for each item of those runs.
absl::Status ParallelForMany(size_t count, absl::FunctionRef<absl::Status(size_t)> body);

// Lets at most `threads` threads compute at once, callers of Run included. It owns
// its threads, so that each pool can have its own scheduling priority. Thread-safe.
class ThreadPool {
 public:
  // Each of the pool's own threads first calls `on_start`.
  explicit ThreadPool(size_t threads, const std::function<void()>& on_start = {});
  // No call to Run may be in progress.
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  // Waits its turn for a free slot, then calls `work` on this thread. Idle slots help with
  // the ParallelFor loops inside it. A failed allocation becomes ResourceExhausted.
  absl::Status Run(absl::FunctionRef<absl::Status()> work);
  // The same, but gives up at once if no slot is free.
  std::optional<absl::Status> TryRun(absl::FunctionRef<absl::Status()> work);

  // Callers of Run that have no slot yet.
  size_t waiting() const;

 private:
  friend absl::Status ParallelFor(size_t count, absl::FunctionRef<absl::Status(size_t)> body);
  struct Loop;
  struct Waiter;

  absl::Status RunInSlot(absl::FunctionRef<absl::Status()> work,
                         std::unique_lock<std::mutex>& lock);
  void ReleaseSlot();

  absl::Status Share(size_t count, absl::FunctionRef<absl::Status(size_t)> body);
  Loop* FindOpenLoop(const Loop* within) const;
  void RunOneItem(Loop& loop, std::unique_lock<std::mutex>& lock);
  void Help();

  static thread_local ThreadPool* current_pool_;
  static thread_local const Loop* current_loop_;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  size_t free_slots_;
  std::deque<Waiter*> waiters_;
  bool stopping_ = false;
  // Loops with items that no thread has taken, oldest first.
  std::vector<Loop*> open_loops_;
  std::vector<std::thread> helpers_;
};

}  // namespace milserve

#endif  // MILSERVE_CORE_BASE_PARALLEL_H_
