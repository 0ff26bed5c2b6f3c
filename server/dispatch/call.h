// What handlers see of a call, whichever transport brought it.
#ifndef MILSERVE_SERVER_DISPATCH_CALL_H_
#define MILSERVE_SERVER_DISPATCH_CALL_H_

#include <functional>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/progress.h"
#include "core/base/status.h"
#include "google/protobuf/message.h"
#include "milserve/v1/common.pb.h"
#include "server/dispatch/caller.h"

namespace milserve::server {

// One RPC, which has been authorized and admitted, and whose first message has arrived.
class Call {
 public:
  virtual ~Call() = default;

  // The next message, or false if the client has sent its last. DeadlineExceeded if the
  // client stays idle.
  virtual absl::StatusOr<bool> Read(google::protobuf::Message& message) = 0;
  // Sends one message of a stream, and waits until the transport has taken it.
  virtual absl::Status Write(const google::protobuf::Message& message) = 0;
  // Sends the message together with the final status, if that is OK.
  virtual void Reply(const google::protobuf::Message& message) = 0;

  // Not OK once the client has gone or its deadline has passed.
  virtual absl::Status Check() const = 0;
  // Both are cancelled then, for loops and for waits. The call has been answered and has lost its
  // place, so whatever the handler still returns is dropped.
  virtual Progress progress() = 0;
  virtual std::stop_token stop_token() const = 0;

  virtual const Caller& caller() const = 0;
  // Counts memory that the handler is about to hold against the server's limit.
  virtual absl::Status Reserve(size_t bytes) = 0;
  // Counts the call's place and memory as this model's. False if the model then holds so much that
  // little is left for others.
  virtual bool Claim(const std::string& model) = 0;
  // Names the version that answers, for metrics.
  virtual void Attribute(const v1::ModelId& model) = 0;

  // False on a thread that serves the network, where a `quick` method is tried first. It
  // must then not wait for anything: it may return Defer() to be called again on a thread
  // of its own.
  virtual bool may_wait() const = 0;
  virtual absl::Status Defer() = 0;
};

// Calls are admitted by lane, so that a flood of one kind does not shut out the others.
enum class Lane { kPredict, kManage, kWatch, kHealthWatch, kProbe };
inline constexpr size_t kLanes = 5;

struct Method {
  // "/package.Service/Name".
  std::string path;
  // Calls that need kTrain or more are audited.
  Role role;
  Lane lane;
  std::function<absl::Status(Call&)> handle;
  bool quick = false;
};
using Methods = std::vector<Method>;

// A handler for one request. `handle(call, request)` returns a status.
template <typename Request, typename Handler>
std::function<absl::Status(Call&)> WithRequest(const Handler& handle) {
  return [handle](Call& call) -> absl::Status {
    Request request;
    MILSERVE_RETURN_IF_ERROR(call.Read(request).status());
    return handle(call, request);
  };
}

// A handler for one request and one answer. `handle(call, request)` returns a StatusOr.
template <typename Request, typename Handler>
std::function<absl::Status(Call&)> Unary(const Handler& handle) {
  return WithRequest<Request>([handle](Call& call, const Request& request) {
    const auto response = handle(call, request);
    if (response.ok()) call.Reply(*response);
    return response.status();
  });
}

}  // namespace milserve::server

#endif  // MILSERVE_SERVER_DISPATCH_CALL_H_
