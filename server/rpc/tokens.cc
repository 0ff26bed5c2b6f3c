#include "server/rpc/tokens.h"

#include <openssl/crypto.h>

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/base/sha256.h"

namespace milserve::server {
namespace {

// Indexed by Role.
constexpr std::array<const char*, 4> kRoleNames = {"", "predict", "train", "admin"};
constexpr size_t kShortestToken = 16;

}  // namespace

absl::StatusOr<Tokens> Tokens::Parse(absl::string_view text) {
  Tokens tokens;
  size_t number = 0;
  for (const absl::string_view line :
       absl::StrSplit(absl::StripPrefix(text, "\xEF\xBB\xBF"), '\n')) {
    ++number;
    const std::vector<absl::string_view> words =
        absl::StrSplit(line, absl::ByAnyChar(" \t\r"), absl::SkipEmpty());
    if (words.empty() || words[0][0] == '#') continue;
    const size_t role =
        std::ranges::find(kRoleNames, absl::AsciiStrToLower(words[0])) - kRoleNames.begin();
    if (words.size() != 2 || role == kRoleNames.size()) {
      return Invalid("line ", number,
                     " must be a role (predict, train or admin), a space and a token");
    }
    if (words[1].size() < kShortestToken || !std::ranges::all_of(words[1], absl::ascii_isgraph)) {
      return Invalid("the token on line ", number, " needs at least ", kShortestToken,
                     " printable ASCII characters; `openssl rand -hex 24` makes one");
    }
    tokens.entries_.push_back({Sha256::Of(words[1]), static_cast<Role>(role)});
  }
  if (tokens.entries_.empty()) return Invalid("it holds no token");
  return tokens;
}

absl::Status Tokens::Authorize(absl::string_view authorization, Role needed) const {
  constexpr absl::string_view kScheme = "bearer ";
  if (entries_.empty() || needed == Role::kAnyone) return absl::OkStatus();
  if (!absl::StartsWithIgnoreCase(authorization, kScheme)) {
    return absl::UnauthenticatedError(
        "this server needs a bearer token; give one with --token-file");
  }
  const std::string offered = Sha256::Of(authorization.substr(kScheme.size()));
  Role held = Role::kAnyone;
  for (const Entry& entry : entries_) {
    if (CRYPTO_memcmp(offered.data(), entry.sha256.data(), Sha256::kBytes) == 0)
      held = std::max(held, entry.role);
  }
  if (held == Role::kAnyone)
    return absl::UnauthenticatedError("the server does not know this token");
  if (held >= needed) return absl::OkStatus();
  return absl::PermissionDeniedError(
      absl::StrCat("this call needs the role ", kRoleNames[static_cast<size_t>(needed)],
                   ", but the token has ", kRoleNames[static_cast<size_t>(held)]));
}

}  // namespace milserve::server
