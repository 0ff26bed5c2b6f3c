#include "core/base/sha256.h"

#include <openssl/evp.h>

#include <new>

#include "absl/strings/escaping.h"

namespace milserve {
namespace {

// OpenSSL fails to hash only for want of memory, and a wrong digest must never go on.
void Require(bool succeeded) {
  if (!succeeded) throw std::bad_alloc();
}

}  // namespace

std::string Sha256::Of(absl::string_view bytes) {
  Sha256 hash;
  hash.Add(bytes);
  return hash.Finish();
}

std::string Sha256::HexOf(absl::string_view bytes) { return absl::BytesToHexString(Of(bytes)); }

Sha256::Sha256() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  Require(context_ && EVP_DigestInit_ex(context_.get(), EVP_sha256(), nullptr) == 1);
}

void Sha256::Add(absl::string_view bytes) {
  Require(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()) == 1);
}

std::string Sha256::Finish() {
  std::string digest(kBytes, '\0');
  auto* const bytes = reinterpret_cast<unsigned char*>(digest.data());
  Require(EVP_DigestFinal_ex(context_.get(), bytes, nullptr) == 1 &&
          EVP_DigestInit_ex(context_.get(), nullptr, nullptr) == 1);
  return digest;
}

}  // namespace milserve
