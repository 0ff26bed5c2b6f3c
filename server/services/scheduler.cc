#include "server/services/scheduler.h"

#include <algorithm>

#include "absl/cleanup/cleanup.h"

namespace milserve::server {

absl::Status Scheduler::Run(const std::string& model, const std::stop_token& stop, Work work) {
  return Await([&] {
    if (!TakeTurn(model, stop)) return absl::CancelledError("the call has ended");
    const absl::Cleanup pass = [&] { PassTurn(); };
    return pool_.Run(work);
  });
}

std::optional<absl::Status> Scheduler::TryRun(Work work) {
  std::optional<absl::Status> status = pool_.TryRun(work);
  if (status) moved_at_ = Clock::now();
  return status;
}

absl::Status Scheduler::Await(Work work) {
  {
    const std::lock_guard lock(mutex_);
    if (busy_++ == 0) moved_at_ = Clock::now();
  }
  const absl::Cleanup leave = [&] {
    const std::lock_guard lock(mutex_);
    --busy_;
  };
  absl::Status status = work();
  if (status.ok()) moved_at_ = Clock::now();
  return status;
}

bool Scheduler::TakeTurn(const std::string& model, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  if (free_ > 0) {
    --free_;
    return true;
  }
  Waiter waiter;
  auto queue = std::ranges::find(queues_, model, &Queue::model);
  if (queue == queues_.end()) {
    queue = queues_.insert(queue, {model, {&waiter}});
  } else {
    queue->waiters.push_back(&waiter);
  }
  if (waiter.turn.wait(lock, stop, [&] { return waiter.granted; })) return true;
  queue->waiters.remove(&waiter);
  if (queue->waiters.empty()) queues_.erase(queue);
  return false;
}

void Scheduler::PassTurn() {
  const std::lock_guard lock(mutex_);
  if (queues_.empty()) {
    ++free_;
    return;
  }
  std::list<Waiter*>& waiters = queues_.front().waiters;
  waiters.front()->granted = true;
  waiters.front()->turn.notify_one();
  waiters.pop_front();
  if (waiters.empty()) {
    queues_.pop_front();
  } else {
    queues_.splice(queues_.end(), queues_, queues_.begin());
  }
}

size_t Scheduler::waiting() const {
  const std::lock_guard lock(mutex_);
  size_t count = 0;
  for (const Queue& queue : queues_) count += queue.waiters.size();
  return count;
}

bool Scheduler::stalled() const {
  const std::lock_guard lock(mutex_);
  return busy_ > 0 && Clock::now() - moved_at_.load() > stall_timeout_;
}

}  // namespace milserve::server
