#include "server/rpc/call_threads.h"

#include <system_error>

namespace milserve::server {

CallThreads::~CallThreads() {
  const std::lock_guard lock(mutex_);
  stopping_ = true;
  changed_.notify_all();
}

absl::Status CallThreads::Start(std::function<void()> work) {
  const std::lock_guard lock(mutex_);
  if (idle_ <= queue_.size()) {
    try {
      threads_.emplace_back([this] { Serve(); });
    } catch (const std::system_error&) {
      return absl::ResourceExhaustedError(
          "the server cannot start another thread; try again later");
    }
    ++idle_;
  }
  queue_.push_back(std::move(work));
  changed_.notify_one();
  return absl::OkStatus();
}

void CallThreads::Serve() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return stopping_ || !queue_.empty(); });
    if (queue_.empty()) return;
    std::function<void()> work = std::move(queue_.front());
    queue_.pop_front();
    --idle_;
    lock.unlock();
    work();
    work = nullptr;
    lock.lock();
    ++idle_;
  }
}

}  // namespace milserve::server
