#include "server/dispatch/call_threads.h"

#include <system_error>
#include <thread>

namespace milserve::server {

CallThreads::~CallThreads() {
  std::unique_lock lock(mutex_);
  stopping_ = true;
  changed_.notify_all();
  ended_.wait(lock, [&] { return threads_ == 0; });
}

absl::Status CallThreads::Start(std::function<void()> work) {
  const std::lock_guard lock(mutex_);
  if (idle_ <= queue_.size()) {
    try {
      std::thread([this] { Serve(); }).detach();
    } catch (const std::system_error&) {
      return absl::ResourceExhaustedError(
          "the server cannot start another thread; try again later");
    }
    ++threads_;
    ++idle_;
  }
  queue_.push_back(std::move(work));
  changed_.notify_one();
  return absl::OkStatus();
}

void CallThreads::Serve() {
  constexpr std::chrono::seconds kKept(2);
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait_for(lock, kKept, [&] { return stopping_ || !queue_.empty(); });
    if (queue_.empty()) break;
    std::function<void()> work = std::move(queue_.front());
    queue_.pop_front();
    --idle_;
    lock.unlock();
    work();
    work = nullptr;
    lock.lock();
    ++idle_;
  }
  --idle_;
  --threads_;
  ended_.notify_one();
}

}  // namespace milserve::server
