#ifndef MILSERVE_SERVER_APP_ACCESS_FILES_H_
#define MILSERVE_SERVER_APP_ACCESS_FILES_H_

#include <atomic>
#include <optional>

#include "absl/functional/function_ref.h"
#include "server/app/options.h"
#include "server/dispatch/dispatcher.h"
#include "server/runtime/certificates.h"

namespace milserve::server {

// The files that say who may call: tokens, certificates and the audit log. For the main thread,
// except for what the metrics read.
class AccessFiles {
 public:
  explicit AccessFiles(const Options& options) : options_(options) {}

  // At the start, and before the store is opened, so that a bad file changes nothing.
  absl::Status Read();
  absl::Status Install(Dispatcher& dispatcher) const;
  // Null without TLS.
  const Certificates* first_certificates() const {
    return first_certificates_ ? &*first_certificates_ : nullptr;
  }

  // Takes each of the three anew, or logs why it keeps the old one.
  void Reload(Dispatcher& dispatcher, absl::FunctionRef<absl::Status(const Certificates&)> renew);

  bool reload_failed() const { return reload_failed_; }
  // In seconds since 1970; 0 without TLS.
  int64_t certificate_expiry() const { return certificate_expiry_; }

 private:
  absl::Status OpenAuditLog(Dispatcher& dispatcher) const;
  absl::Status RenewCertificates(absl::FunctionRef<absl::Status(const Certificates&)> renew);

  const Options& options_;
  Tokens first_tokens_;
  std::optional<Certificates> first_certificates_;
  std::atomic<bool> reload_failed_ = false;
  std::atomic<int64_t> certificate_expiry_ = 0;
};

}  // namespace milserve::server

#endif  // MILSERVE_SERVER_APP_ACCESS_FILES_H_
