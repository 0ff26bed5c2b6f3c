#ifndef MILSERVE_SERVER_RUNTIME_CERTIFICATES_H_
#define MILSERVE_SERVER_RUNTIME_CERTIFICATES_H_

#include <chrono>
#include <memory>
#include <string>

#include "absl/status/statusor.h"

struct ssl_ctx_st;

namespace milserve::server {

// A server's certificate chain and key, known to be usable together. Immutable.
class Certificates {
 public:
  struct Pem {
    std::string chain;
    std::string key;
    // If it is not empty, clients need a certificate that it has signed.
    std::string client_authority;
  };

  // InvalidArgument, saying which of the three is wrong.
  static absl::StatusOr<Certificates> Create(const Pem& pem);

  const Pem& pem() const { return pem_; }
  // For TLS 1.2 and later.
  ssl_ctx_st* context() const { return context_.get(); }
  std::chrono::system_clock::time_point expiry() const;

 private:
  Certificates() = default;

  Pem pem_;
  std::shared_ptr<ssl_ctx_st> context_;
};

}  // namespace milserve::server

#endif  // MILSERVE_SERVER_RUNTIME_CERTIFICATES_H_
