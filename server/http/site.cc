#include "server/http/site.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "server/runtime/address.h"

namespace milserve::server {

absl::Status Site::Check(const HttpRequest& request) const {
  const auto is_named = [&](const std::string& host) {
    return std::ranges::any_of(
        names, [&](const std::string& name) { return absl::EqualsIgnoreCase(HostOf(name), host); });
  };
  const absl::string_view authority = request.Header("host");
  const std::string host = HostOf(authority);
  // Every browser sends the header.
  if (!(hosts == Hosts::kAny || !request.headers.contains("host") || IsLoopbackHost(host) ||
        is_named(host) || (hosts == Hosts::kAddresses && IsNumericHost(host)))) {
    return absl::PermissionDeniedError(
        "the header Host names another server; if the name is this one's, add it to --http-hosts");
  }
  if (!request.headers.contains("origin")) return absl::OkStatus();
  absl::string_view origin = request.Header("origin");
  if ((absl::ConsumePrefix(&origin, "http://") || absl::ConsumePrefix(&origin, "https://")) &&
      (absl::EqualsIgnoreCase(origin, authority) || is_named(HostOf(origin)))) {
    return absl::OkStatus();
  }
  return absl::PermissionDeniedError(
      "a page of another origin may not call this server; behind a proxy, add the proxy's name to "
      "--http-hosts");
}

}  // namespace milserve::server
