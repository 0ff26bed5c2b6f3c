#ifndef MILSERVE_SERVER_RPC_LISTENER_H_
#define MILSERVE_SERVER_RPC_LISTENER_H_

#include <chrono>
#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "server/rpc/admission.h"
#include "server/rpc/call.h"
#include "server/rpc/tokens.h"

namespace milserve::server {

struct ListenOptions {
  std::string address;
  // PEM. Without a certificate it speaks plain text; with `client_authority` it demands one of
  // clients.
  std::string certificate = {};
  std::string key = {};
  std::string client_authority = {};
  size_t network_threads = 1;
  size_t max_message_bytes = kMaxMessageBytes;
  std::chrono::milliseconds idle_timeout = std::chrono::seconds(60);
  // 0 lets connections live for ever.
  std::chrono::milliseconds max_connection_age = {};
};

// What every call passes through. Must outlive the listener.
struct Gate {
  const Tokens& tokens;
  Admission& admission;
  // Told of each call's end. `method` is a known path, or "unknown".
  std::function<void(const std::string& method, absl::StatusCode code, double seconds)> observe =
      {};
};

// A gRPC server. Every RPC of every service enters through one generic handler, so that
// none can miss being authorized, admitted, counted and logged.
class Listener {
 public:
  static absl::StatusOr<std::unique_ptr<Listener>> Start(const ListenOptions& options,
                                                         const Gate& gate, const Methods& methods);
  // Gives the calls in progress a second, then cancels them.
  virtual ~Listener() = default;

  // With the real port, if 0 was asked for.
  virtual const std::string& address() const = 0;
};

}  // namespace milserve::server

#endif  // MILSERVE_SERVER_RPC_LISTENER_H_
