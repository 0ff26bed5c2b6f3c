#include "server/runtime/certificates.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

#include <ctime>
#include <vector>

#include "core/base/status.h"

namespace milserve::server {
namespace {

using Bio = std::unique_ptr<BIO, decltype(&BIO_free)>;
using Certificate = std::unique_ptr<X509, decltype(&X509_free)>;

Bio ReaderOf(const std::string& text) {
  return {BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free};
}

// Without it OpenSSL would ask on the terminal.
int NoPassword(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*data*/) { return -1; }

// None if any is damaged, as in a file that is still being written.
std::vector<Certificate> ReadCertificates(const std::string& pem) {
  const Bio reader = ReaderOf(pem);
  std::vector<Certificate> found;
  while (X509* const next = PEM_read_bio_X509(reader.get(), nullptr, NoPassword, nullptr))
    found.emplace_back(next, X509_free);
  if (ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE) found.clear();
  return found;
}

absl::Status UseIdentity(const Certificates::Pem& pem, SSL_CTX* context) {
  const std::vector<Certificate> chain = ReadCertificates(pem.chain);
  if (chain.empty()) return Invalid("--tls-cert is not a whole PEM certificate");
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(
      PEM_read_bio_PrivateKey(ReaderOf(pem.key).get(), nullptr, NoPassword, nullptr),
      EVP_PKEY_free);
  if (key == nullptr) return Invalid("--tls-key is not a PEM key without a password");
  if (X509_check_private_key(chain.front().get(), key.get()) != 1)
    return Invalid("--tls-key is not the key of --tls-cert");
  bool accepted =
      SSL_CTX_use_cert_and_key(context, chain.front().get(), key.get(), nullptr, 1) == 1;
  for (size_t i = 1; i < chain.size(); ++i)
    accepted = accepted && SSL_CTX_add1_chain_cert(context, chain[i].get()) == 1;
  return accepted ? absl::OkStatus() : Invalid("OpenSSL finds --tls-cert too weak");
}

absl::Status DemandCertificates(const std::string& authority, SSL_CTX* context) {
  const std::vector<Certificate> signers = ReadCertificates(authority);
  if (signers.empty()) return Invalid("--tls-client-ca is not a whole PEM certificate");
  for (const Certificate& signer : signers) {
    X509_STORE_add_cert(SSL_CTX_get_cert_store(context), signer.get());
    SSL_CTX_add_client_CA(context, signer.get());
  }
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  // Without one, a client that resumes a session is refused.
  constexpr unsigned char kSessionContext[] = "milserved";
  SSL_CTX_set_session_id_context(context, kSessionContext, sizeof kSessionContext);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Certificates> Certificates::Create(const Pem& pem) {
  Certificates made;
  made.pem_ = pem;
  made.context_.reset(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  if (made.context_ == nullptr) return absl::InternalError("OpenSSL cannot start");
  SSL_CTX_set_min_proto_version(made.context(), TLS1_2_VERSION);
  absl::Status status = Within(UseIdentity(pem, made.context()), "unusable certificate and key");
  if (status.ok() && !pem.client_authority.empty())
    status = DemandCertificates(pem.client_authority, made.context());
  ERR_clear_error();
  MILSERVE_RETURN_IF_ERROR(status);
  return made;
}

std::chrono::system_clock::time_point Certificates::expiry() const {
  std::tm time = {};
  ASN1_TIME_to_tm(X509_get0_notAfter(SSL_CTX_get0_certificate(context())), &time);
  // The clock ends in 2262, and "never" is written as the year 9999.
  time.tm_year = std::min(time.tm_year, 300);
  return std::chrono::system_clock::from_time_t(timegm(&time));
}

}  // namespace milserve::server
