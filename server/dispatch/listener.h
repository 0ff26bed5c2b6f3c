#ifndef MILSERVE_SERVER_DISPATCH_LISTENER_H_
#define MILSERVE_SERVER_DISPATCH_LISTENER_H_

#include <string>

#include "absl/status/status.h"

namespace milserve::server {

class Certificates;

// A transport that takes calls on one address and hands them to a Dispatcher.
class Listener {
 public:
  // Gives the calls in progress a second, then cancels them and waits for their handlers.
  virtual ~Listener() = default;

  // With the real port, if 0 was asked for.
  virtual const std::string& address() const = 0;
  // For new connections, within a second. Only for a listener that was started with some.
  virtual absl::Status Renew(const Certificates& certificates) = 0;
};

}  // namespace milserve::server

#endif  // MILSERVE_SERVER_DISPATCH_LISTENER_H_
