#ifndef MILSERVE_SERVER_APP_METRICS_H_
#define MILSERVE_SERVER_APP_METRICS_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "server/rpc/admission.h"
#include "server/services/services.h"

namespace milserve::server {

// Serves Prometheus metrics over HTTP. No label holds a user's text. Thread-safe.
class Metrics {
 public:
  // The arguments must outlive it.
  static absl::StatusOr<std::unique_ptr<Metrics>> Start(const std::string& address,
                                                        const Backend& backend,
                                                        const Admission& admission);
  virtual ~Metrics() = default;

  virtual void ObserveCall(const std::string& method, absl::StatusCode code, double seconds) = 0;
  virtual int port() const = 0;
};

}  // namespace milserve::server

#endif  // MILSERVE_SERVER_APP_METRICS_H_
