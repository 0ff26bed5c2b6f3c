#include "server/grpc/credentials.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "absl/cleanup/cleanup.h"
#include "core/base/status.h"

namespace milserve::server {
namespace {

// Puts a file with `text` behind `descriptor` in one step.
absl::Status ReplaceContent(const std::string& text, int& descriptor) {
  const int fresh = memfd_create("pem", MFD_CLOEXEC);
  const absl::Cleanup close_fresh = [&] { close(fresh); };
  if (fresh >= 0 && write(fresh, text.data(), text.size()) == std::ssize(text)) {
    const int result =
        descriptor < 0 ? fcntl(fresh, F_DUPFD_CLOEXEC, 0) : dup3(fresh, descriptor, O_CLOEXEC);
    if (result >= 0) {
      descriptor = result;
      return absl::OkStatus();
    }
  }
  return absl::ErrnoToStatus(errno, "cannot hand the certificates to gRPC");
}

std::string PathOf(int descriptor) {
  return descriptor < 0 ? "" : absl::StrCat("/proc/self/fd/", descriptor);
}

}  // namespace

RenewableCredentials::~RenewableCredentials() {
  for (const int descriptor : {identity_, client_authority_}) {
    if (descriptor >= 0) close(descriptor);
  }
}

absl::Status RenewableCredentials::Set(const Certificates& certificates) {
  const Certificates::Pem& pem = certificates.pem();
  if (!pem.client_authority.empty())
    MILSERVE_RETURN_IF_ERROR(ReplaceContent(pem.client_authority, client_authority_));
  return ReplaceContent(absl::StrCat(pem.chain, "\n", pem.key, "\n"), identity_);
}

std::shared_ptr<grpc::ServerCredentials> RenewableCredentials::Make() const {
  if (identity_ < 0) return grpc::InsecureServerCredentials();
  constexpr unsigned int kSecondsBetweenReads = 1;
  grpc::experimental::TlsServerCredentialsOptions tls(
      std::make_shared<grpc::experimental::FileWatcherCertificateProvider>(
          PathOf(identity_), PathOf(identity_), PathOf(client_authority_), kSecondsBetweenReads));
  tls.watch_identity_key_cert_pairs();
  if (client_authority_ >= 0) {
    tls.watch_root_certs();
    tls.set_cert_request_type(GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  }
  return grpc::experimental::TlsServerCredentials(tls);
}

}  // namespace milserve::server
