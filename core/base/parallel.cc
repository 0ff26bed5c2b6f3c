#include "core/base/parallel.h"

#include <algorithm>
#include <exception>
#include <utility>

#include "core/base/status.h"

namespace milserve {

namespace {

// Made beforehand, since a status with a message allocates.
const absl::Status kOutOfMemory = absl::ResourceExhaustedError("the machine ran out of memory");

absl::Status Catching(absl::FunctionRef<absl::Status()> work) {
  try {
    return work();
  } catch (const std::bad_alloc&) {
    return kOutOfMemory;
  } catch (const std::exception& error) {
    return absl::InternalError(error.what());
  }
}

}  // namespace

struct ThreadPool::Waiter {
  std::condition_variable turn;
  bool has_slot = false;
};

struct ThreadPool::Loop {
  absl::FunctionRef<absl::Status(size_t)> body;
  size_t count;
  const Loop* parent;
  size_t next = 0;
  size_t running = 0;
  size_t failed_at = SIZE_MAX;
  absl::Status status = absl::OkStatus();

  bool IsWithin(const Loop* ancestor) const {
    return this == ancestor || (parent != nullptr && parent->IsWithin(ancestor));
  }
};

thread_local ThreadPool* ThreadPool::current_pool_ = nullptr;
thread_local const ThreadPool::Loop* ThreadPool::current_loop_ = nullptr;

ThreadPool::ThreadPool(size_t threads, const std::function<void()>& on_start)
    : free_slots_(std::max<size_t>(threads, 1)) {
  for (size_t i = 1; i < threads; ++i) {
    helpers_.emplace_back([this, on_start] {
      if (on_start) on_start();
      Help();
    });
  }
}

ThreadPool::~ThreadPool() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  for (std::thread& helper : helpers_) helper.join();
}

absl::Status ThreadPool::Run(absl::FunctionRef<absl::Status()> work) {
  if (current_pool_ == this) return Catching(work);
  std::unique_lock lock(mutex_);
  if (free_slots_ > 0) {
    --free_slots_;
  } else {
    Waiter waiter;
    waiters_.push_back(&waiter);
    waiter.turn.wait(lock, [&] { return waiter.has_slot; });
  }
  return RunInSlot(work, lock);
}

std::optional<absl::Status> ThreadPool::TryRun(absl::FunctionRef<absl::Status()> work) {
  std::unique_lock lock(mutex_);
  if (free_slots_ == 0) return std::nullopt;
  --free_slots_;
  return RunInSlot(work, lock);
}

absl::Status ThreadPool::RunInSlot(absl::FunctionRef<absl::Status()> work,
                                   std::unique_lock<std::mutex>& lock) {
  lock.unlock();
  ThreadPool* const outer = std::exchange(current_pool_, this);
  absl::Status status = Catching(work);
  current_pool_ = outer;
  lock.lock();
  ReleaseSlot();
  if (free_slots_ > 0 && !open_loops_.empty()) changed_.notify_all();
  return status;
}

size_t ThreadPool::waiting() const {
  const std::lock_guard lock(mutex_);
  return waiters_.size();
}

void ThreadPool::ReleaseSlot() {
  if (waiters_.empty()) {
    ++free_slots_;
    return;
  }
  waiters_.front()->has_slot = true;
  waiters_.front()->turn.notify_one();
  waiters_.pop_front();
}

absl::Status ThreadPool::Share(size_t count, absl::FunctionRef<absl::Status(size_t)> body) {
  Loop loop{.body = body, .count = count, .parent = current_loop_};
  std::unique_lock lock(mutex_);
  open_loops_.push_back(&loop);
  changed_.notify_all();
  while (loop.next < loop.count || loop.running > 0) {
    // Taking unrelated work here would hold this loop's memory for as long as that lasts.
    if (Loop* open = FindOpenLoop(&loop)) {
      RunOneItem(*open, lock);
    } else {
      changed_.wait(lock);
    }
  }
  return std::move(loop.status);
}

ThreadPool::Loop* ThreadPool::FindOpenLoop(const Loop* within) const {
  for (Loop* loop : open_loops_) {
    if (loop->IsWithin(within)) return loop;
  }
  return nullptr;
}

void ThreadPool::RunOneItem(Loop& loop, std::unique_lock<std::mutex>& lock) {
  const size_t item = loop.next++;
  ++loop.running;
  if (loop.next == loop.count) std::erase(open_loops_, &loop);
  lock.unlock();
  const Loop* const outer = std::exchange(current_loop_, &loop);
  absl::Status status = Catching([&] { return loop.body(item); });
  current_loop_ = outer;
  lock.lock();
  if (!status.ok() && item < loop.failed_at) {
    loop.failed_at = item;
    loop.status = std::move(status);
    loop.next = loop.count;
    std::erase(open_loops_, &loop);
  }
  if (--loop.running == 0 && loop.next == loop.count) changed_.notify_all();
}

void ThreadPool::Help() {
  current_pool_ = this;
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return stopping_ || (!open_loops_.empty() && free_slots_ > 0); });
    if (stopping_) return;
    --free_slots_;
    RunOneItem(*open_loops_.front(), lock);
    ReleaseSlot();
  }
}

absl::Status ParallelFor(size_t count, absl::FunctionRef<absl::Status(size_t)> body) {
  ThreadPool* const pool = ThreadPool::current_pool_;
  if (count > 1 && pool != nullptr && !pool->helpers_.empty()) return pool->Share(count, body);
  for (size_t i = 0; i < count; ++i) MILSERVE_RETURN_IF_ERROR(body(i));
  return absl::OkStatus();
}

absl::Status ParallelForRuns(size_t count,
                             absl::FunctionRef<absl::Status(size_t first, size_t end)> body) {
  const size_t runs = std::min<size_t>(count, 64);
  return ParallelFor(
      runs, [&](size_t run) { return body(run * count / runs, (run + 1) * count / runs); });
}

absl::Status ParallelForMany(size_t count, absl::FunctionRef<absl::Status(size_t)> body) {
  return ParallelForRuns(count, [&](size_t first, size_t end) {
    for (size_t i = first; i < end; ++i) MILSERVE_RETURN_IF_ERROR(body(i));
    return absl::OkStatus();
  });
}

}  // namespace milserve
