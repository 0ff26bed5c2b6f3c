#ifndef MILSERVE_SERVER_RPC_EXCHANGE_H_
#define MILSERVE_SERVER_RPC_EXCHANGE_H_

#include <grpcpp/generic/async_generic_service.h>

#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>

#include "server/rpc/call_threads.h"
#include "server/rpc/listener.h"

namespace milserve::server {

// What the exchanges of one listener share.
struct Routes {
  Gate gate;
  std::chrono::milliseconds idle_timeout;
  std::unordered_map<std::string, Method> methods = {};
  CallThreads threads = {};
};

// One RPC, from its arrival to its last event. A network thread delivers the events, and
// the handler calls the methods of Call, on that thread or on its own.
class Exchange final : public Call, public std::enable_shared_from_this<Exchange> {
 public:
  using Clock = std::chrono::steady_clock;
  enum Event { kAccepted, kRead, kWritten, kFinished, kDone, kEvents };
  struct Tag {
    Exchange* exchange;
    Event event;
  };

  explicit Exchange(Routes& routes);
  ~Exchange() override;

  // For the network thread.
  void Await(grpc::AsyncGenericService& service, grpc::ServerCompletionQueue& queue);
  // True once no further event will come.
  bool Deliver(Event event, bool ok);
  // Ends it if its request is slow to arrive and would find no room, or if the client has
  // kept it waiting too long outside a handler.
  void Expire(Clock::time_point now);

  absl::StatusOr<bool> Read(google::protobuf::Message& message) override;
  absl::Status Write(const google::protobuf::Message& message) override;
  void Reply(const google::protobuf::Message& message) override;
  absl::Status Check() const override;
  Progress progress() override { return Progress(monitor_); }
  absl::Status Reserve(size_t bytes) override;
  bool may_wait() const override { return may_wait_; }
  absl::Status Defer() override;

 private:
  enum class Stage { kUnused, kAwaitingRequest, kHandling, kFinishing, kFinished };

  absl::Status Admit();
  void Dispatch(bool has_message);
  absl::Status Handle();
  absl::Status HoldMessage(size_t free_bytes);
  absl::Status Parse(google::protobuf::Message& message);
  // Waits until `pending` is cleared, for as long as the client has earned.
  absl::Status WaitFor(const bool& pending, std::unique_lock<std::mutex>& lock);
  void Earn(size_t bytes);
  void Finish(const absl::Status& status);
  void Record(const absl::Status& status, const std::string& request_id) const;
  void Leave();
  std::string Header(const char* name) const;

  Routes& routes_;
  grpc::GenericServerContext context_;
  grpc::GenericServerAsyncReaderWriter stream_{&context_};
  Tag tags_[kEvents];
  const Method* method_ = nullptr;
  Clock::time_point began_;
  Monitor monitor_;

  // For whichever thread runs the handler.
  grpc::ByteBuffer incoming_;
  std::optional<grpc::ByteBuffer> reply_;
  bool has_unread_ = false;
  bool may_wait_ = false;
  bool deferred_ = false;
  bool admitted_ = false;
  size_t message_bytes_ = 0;
  size_t reserved_bytes_ = 0;
  Clock::duration patience_;

  std::mutex mutex_;
  std::condition_variable changed_;
  Stage stage_ = Stage::kUnused;
  Clock::time_point stage_began_;
  bool reading_ = false;
  bool writing_ = false;
  bool succeeded_ = false;
  bool done_ = false;
};

}  // namespace milserve::server

#endif  // MILSERVE_SERVER_RPC_EXCHANGE_H_
