#ifndef MILSERVE_SERVER_APP_NODE_H_
#define MILSERVE_SERVER_APP_NODE_H_

#include <functional>

#include "absl/status/status.h"
#include "server/app/options.h"

namespace milserve::server {

enum class Order { kReload, kStop };

// Wires the parts together, prints the addresses, and serves until `next_order` says to stop.
// Then reports not serving, requeues running jobs and finishes accepted calls.
absl::Status RunNode(const Options& options, const std::function<Order()>& next_order);

}  // namespace milserve::server

#endif  // MILSERVE_SERVER_APP_NODE_H_
