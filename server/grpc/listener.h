#ifndef MILSERVE_SERVER_GRPC_LISTENER_H_
#define MILSERVE_SERVER_GRPC_LISTENER_H_

#include <chrono>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "server/dispatch/dispatcher.h"
#include "server/dispatch/listener.h"

namespace milserve::server {

struct GrpcOptions {
  std::string address;
  size_t max_message_bytes;
  // Null for plain text.
  const Certificates* certificates = nullptr;
  // Only the methods whose paths begin so are offered.
  std::string path_prefix = {};
  size_t network_threads = 1;
  // 0 lets connections live for ever.
  std::chrono::milliseconds max_connection_age = {};
};

// Every RPC of every service enters through one generic handler, so that none can miss the
// dispatcher.
absl::StatusOr<std::unique_ptr<Listener>> ListenForGrpc(const GrpcOptions& options,
                                                        Dispatcher& dispatcher);

}  // namespace milserve::server

#endif  // MILSERVE_SERVER_GRPC_LISTENER_H_
