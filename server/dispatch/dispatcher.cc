#include "server/dispatch/dispatcher.h"

#include <thread>

namespace milserve::server {

Dispatcher::Dispatcher(const Options& options, const Methods& methods)
    : options_(options), admission_(options.max_predictions, options.max_bytes) {
  for (const Method& method : methods) methods_.emplace(method.path, method);
}

void Dispatcher::SetTokens(Tokens tokens) {
  const std::lock_guard lock(tokens_mutex_);
  tokens_ = std::make_shared<Tokens>(std::move(tokens));
}

std::shared_ptr<const Tokens> Dispatcher::tokens() const {
  const std::lock_guard lock(tokens_mutex_);
  return tokens_;
}

const Method* Dispatcher::Find(const std::string& path) const {
  const auto found = methods_.find(path);
  return found == methods_.end() ? nullptr : &found->second;
}

void Dispatcher::Drain(std::chrono::milliseconds grace) {
  admission_.Close();
  const auto end = std::chrono::steady_clock::now() + grace;
  while (admission_.calls(Lane::kPredict) + admission_.calls(Lane::kManage) > 0 &&
         std::chrono::steady_clock::now() < end) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

}  // namespace milserve::server
