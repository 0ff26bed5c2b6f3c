#include "server/app/access_files.h"

#include "server/runtime/guarded.h"
#include "server/runtime/log.h"
#include "server/store/files/file.h"

namespace milserve::server {
namespace {

using std::chrono::system_clock;

// Empty if no file is named.
absl::StatusOr<std::string> ReadSecret(const char* flag, const std::string& path) {
  if (path.empty()) return "";
  absl::StatusOr<std::string> text = ReadFile(path, 1 << 20);
  if (text.ok() && text->empty()) text = Invalid(path, " is empty");
  MILSERVE_RETURN_IF_ERROR(Within(text.status(), flag));
  return text;
}

absl::StatusOr<Tokens> ReadTokens(const std::string& path) {
  if (path.empty()) return Tokens();
  MILSERVE_ASSIGN_OR_RETURN(const std::string text, ReadSecret("--tokens", path));
  absl::StatusOr<Tokens> tokens = Tokens::Parse(text);
  MILSERVE_RETURN_IF_ERROR(Within(tokens.status(), "--tokens ", path));
  return tokens;
}

absl::StatusOr<Certificates> ReadTlsFiles(const Options& options) {
  Certificates::Pem pem;
  MILSERVE_ASSIGN_OR_RETURN(pem.chain, ReadSecret("--tls-cert", options.tls_cert));
  MILSERVE_ASSIGN_OR_RETURN(pem.key, ReadSecret("--tls-key", options.tls_key));
  MILSERVE_ASSIGN_OR_RETURN(pem.client_authority,
                            ReadSecret("--tls-client-ca", options.tls_client_ca));
  return Certificates::Create(pem);
}

}  // namespace

absl::Status AccessFiles::Read() {
  MILSERVE_ASSIGN_OR_RETURN(first_tokens_, ReadTokens(options_.tokens));
  if (options_.tls_cert.empty()) return absl::OkStatus();
  MILSERVE_ASSIGN_OR_RETURN(first_certificates_, ReadTlsFiles(options_));
  certificate_expiry_ = system_clock::to_time_t(first_certificates_->expiry());
  return absl::OkStatus();
}

absl::Status AccessFiles::Install(Dispatcher& dispatcher) const {
  dispatcher.SetTokens(first_tokens_);
  return OpenAuditLog(dispatcher);
}

absl::Status AccessFiles::OpenAuditLog(Dispatcher& dispatcher) const {
  if (options_.audit_log.empty()) return absl::OkStatus();
  return Within(dispatcher.audit_log().Open(options_.audit_log), "--audit-log");
}

absl::Status AccessFiles::RenewCertificates(
    absl::FunctionRef<absl::Status(const Certificates&)> renew) {
  if (options_.tls_cert.empty()) return absl::OkStatus();
  MILSERVE_ASSIGN_OR_RETURN(const Certificates certificates, ReadTlsFiles(options_));
  if (certificates.expiry() < system_clock::now()) return Invalid("--tls-cert has expired");
  MILSERVE_RETURN_IF_ERROR(renew(certificates));
  certificate_expiry_ = system_clock::to_time_t(certificates.expiry());
  return absl::OkStatus();
}

void AccessFiles::Reload(Dispatcher& dispatcher,
                         absl::FunctionRef<absl::Status(const Certificates&)> renew) {
  bool failed = false;
  const auto take = [&](const char* what, const auto& read) {
    const absl::Status status = Guarded(read);
    if (status.ok()) return;
    failed = true;
    Log(Level::kError, "reload failed", {{"kept", what}, {"error", std::string(status.message())}});
  };
  take("the old tokens", [&] {
    MILSERVE_ASSIGN_OR_RETURN(Tokens tokens, ReadTokens(options_.tokens));
    dispatcher.SetTokens(std::move(tokens));
    return absl::OkStatus();
  });
  take("the old certificates", [&] { return RenewCertificates(renew); });
  take("the old audit log", [&] { return OpenAuditLog(dispatcher); });
  reload_failed_ = failed;
  if (!failed) Log(Level::kInfo, "reloaded");
}

}  // namespace milserve::server
