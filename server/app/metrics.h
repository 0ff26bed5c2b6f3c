#ifndef MILSERVE_SERVER_APP_METRICS_H_
#define MILSERVE_SERVER_APP_METRICS_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "server/app/access_files.h"
#include "server/dispatch/dispatcher.h"
#include "server/services/services.h"

namespace milserve::server {

// Serves Prometheus metrics over HTTP. The only label of a user's is the name of a model that
// exists. Thread-safe.
class Metrics {
 public:
  // The arguments must outlive it.
  static absl::StatusOr<std::unique_ptr<Metrics>> Start(const std::string& address,
                                                        const Backend& backend,
                                                        Dispatcher& dispatcher,
                                                        const AccessFiles& access);
  virtual ~Metrics() = default;

  virtual void Observe(const EndedCall& call) = 0;
  virtual void Observe(const ScoredBag& bag) = 0;
  // With the real port, if 0 was asked for.
  virtual const std::string& address() const = 0;
};

}  // namespace milserve::server

#endif  // MILSERVE_SERVER_APP_METRICS_H_
