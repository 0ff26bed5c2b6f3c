// The library's only contact with gRPC. Not part of its public interface.
#ifndef MILSERVE_CLIENT_CPP_CONNECTION_H_
#define MILSERVE_CLIENT_CPP_CONNECTION_H_

#include <atomic>
#include <chrono>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "client/cpp/connect_options.h"
#include "google/protobuf/message.h"

namespace grpc {
class Channel;
}  // namespace grpc

namespace milserve::client {

inline constexpr size_t kMaxMessageBytes = size_t{64} << 20;
inline constexpr size_t kChunkBytes = size_t{1} << 20;

// Every call is repeated after ABORTED, by which the server says that it changed nothing.
enum class Retry {
  kIfAborted,
  kIfUnavailable,
  // Predictions only: elsewhere RESOURCE_EXHAUSTED does not pass by waiting.
  kIfUnavailableOrFull,
};

// Threads may share it.
class Connection {
 public:
  // Reads the credentials; sends nothing yet.
  static absl::StatusOr<std::shared_ptr<Connection>> Open(const ConnectOptions& options);
  Connection(ConnectOptions options, std::string token, std::shared_ptr<grpc::Channel> channel);

  // Runs `attempt` until it succeeds, fails for good, or has failed for `retry_for`.
  absl::Status Repeat(Retry retry, absl::FunctionRef<absl::Status()> attempt) const;

 private:
  friend class Call;

  // Says what to check if `status` is a failure to connect or to sign in. A call that the server
  // cut off becomes Unavailable.
  absl::Status Explain(const absl::Status& status);

  const ConnectOptions options_;
  const std::string token_;
  const std::shared_ptr<grpc::Channel> channel_;
  std::atomic<bool> reached_ = false;
};

// One RPC of any shape: the first that takes the type of the first message written. Dropping an
// unfinished call cancels it.
class Call {
 public:
  using Message = google::protobuf::Message;
  using Timeout = std::optional<std::chrono::seconds>;

  explicit Call(Connection& connection, Timeout timeout = std::nullopt);
  ~Call();

  // Each returns the server's error as soon as there is one.
  absl::Status Write(const Message& request);
  void EndWrites();
  // False once the call has ended well.
  absl::StatusOr<bool> Read(Message& response);
  // Reads an answer that must come.
  absl::Status Expect(Message& response);
  // Ends the writes, reads the one answer that is left, and ends the call.
  absl::Status Conclude(Message& response);

 private:
  struct Stream;

  absl::Status Finish();

  Connection& connection_;
  std::unique_ptr<Stream> stream_;
};

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_CPP_CONNECTION_H_
