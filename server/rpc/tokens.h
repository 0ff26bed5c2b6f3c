#ifndef MILSERVE_SERVER_RPC_TOKENS_H_
#define MILSERVE_SERVER_RPC_TOKENS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "server/rpc/call.h"

namespace milserve::server {

// Who may call what. Immutable. The default lets everyone do everything.
class Tokens {
 public:
  // Each line is a role and a token; `#` begins a comment line. No error repeats a token.
  static absl::StatusOr<Tokens> Parse(absl::string_view text);

  // `authorization` is the header's value. Unauthenticated or PermissionDenied, in a time
  // that does not depend on how much of a token is right.
  absl::Status Authorize(absl::string_view authorization, Role needed) const;

 private:
  struct Entry {
    std::string sha256;
    Role role;
  };
  std::vector<Entry> entries_;
};

}  // namespace milserve::server

#endif  // MILSERVE_SERVER_RPC_TOKENS_H_
