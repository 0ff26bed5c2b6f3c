#include <algorithm>
#include <thread>

#include "grpc/health/v1/health.pb.h"
#include "server/services/services.h"

namespace milserve::server {
namespace {

using grpc::health::v1::HealthCheckRequest;
using grpc::health::v1::HealthCheckResponse;

HealthCheckResponse Report(const Backend& backend, const std::vector<std::string>& services,
                           const std::string& service) {
  HealthCheckResponse response;
  if (!service.empty() && std::ranges::count(services, service) == 0) {
    response.set_status(HealthCheckResponse::SERVICE_UNKNOWN);
  } else {
    response.set_status(backend.Serving() ? HealthCheckResponse::SERVING
                                          : HealthCheckResponse::NOT_SERVING);
  }
  return response;
}

}  // namespace

void AddHealth(Backend& backend, Methods& methods) {
  const std::vector<std::string> services = ServiceNames(methods);
  const auto check = [&backend, services](
                         Call&,
                         const HealthCheckRequest& request) -> absl::StatusOr<HealthCheckResponse> {
    HealthCheckResponse response = Report(backend, services, request.service());
    if (response.status() == HealthCheckResponse::SERVICE_UNKNOWN)
      return absl::NotFoundError("there is no such service");
    return response;
  };
  const auto watch = [&backend, services](Call& call, const HealthCheckRequest& request) {
    for (int sent = -1; call.Check().ok();
         std::this_thread::sleep_for(std::chrono::milliseconds(100))) {
      const bool closed = backend.closed;
      const HealthCheckResponse response = Report(backend, services, request.service());
      if (std::exchange(sent, response.status()) != response.status())
        MILSERVE_RETURN_IF_ERROR(call.Write(response));
      if (closed) return absl::UnavailableError("the server is shutting down");
    }
    return call.Check();
  };
  methods.push_back({"/grpc.health.v1.Health/Check", Role::kAnyone, Lane::kProbe,
                     Unary<HealthCheckRequest>(check), true});
  methods.push_back({"/grpc.health.v1.Health/Watch", Role::kAnyone, Lane::kHealthWatch,
                     WithRequest<HealthCheckRequest>(watch)});
}

}  // namespace milserve::server
