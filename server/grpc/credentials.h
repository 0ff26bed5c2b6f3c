#ifndef MILSERVE_SERVER_GRPC_CREDENTIALS_H_
#define MILSERVE_SERVER_GRPC_CREDENTIALS_H_

#include <grpcpp/security/server_credentials.h>

#include <memory>

#include "absl/status/status.h"
#include "server/runtime/certificates.h"

namespace milserve::server {

// TLS for gRPC, with certificates that can be replaced. gRPC renews them only from files that it
// watches, so it is shown a checked copy in memory, and never the operator's half-written file.
class RenewableCredentials {
 public:
  RenewableCredentials() = default;
  ~RenewableCredentials();
  RenewableCredentials(const RenewableCredentials&) = delete;
  RenewableCredentials& operator=(const RenewableCredentials&) = delete;

  absl::Status Set(const Certificates& certificates);
  // Plain text if nothing was set. It must not outlive this.
  std::shared_ptr<grpc::ServerCredentials> Make() const;

 private:
  // Descriptors. Key and chain share a file, so that they change together.
  int identity_ = -1;
  int client_authority_ = -1;
};

}  // namespace milserve::server

#endif  // MILSERVE_SERVER_GRPC_CREDENTIALS_H_
