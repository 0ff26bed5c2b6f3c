#ifndef MILSERVE_CORE_BASE_SHA256_H_
#define MILSERVE_CORE_BASE_SHA256_H_

#include <cstddef>
#include <memory>
#include <string>

#include "absl/strings/string_view.h"

struct evp_md_ctx_st;

namespace milserve {

// SHA-256 of bytes that arrive in pieces.
class Sha256 {
 public:
  static constexpr size_t kBytes = 32;

  static std::string Of(absl::string_view bytes);
  static std::string HexOf(absl::string_view bytes);

  Sha256();
  void Add(absl::string_view bytes);
  // The raw digest of all that was added. Starts afresh afterwards.
  std::string Finish();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

}  // namespace milserve

#endif  // MILSERVE_CORE_BASE_SHA256_H_
