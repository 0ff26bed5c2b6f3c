#include "server/runtime/address.h"

#include <arpa/inet.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"

namespace milserve::server {

std::string HostOf(absl::string_view address) {
  const size_t colon = address.rfind(':');
  const bool has_port = colon != absl::string_view::npos &&
                        std::ranges::all_of(address.substr(colon + 1), absl::ascii_isdigit);
  return std::string(has_port ? address.substr(0, colon) : address);
}

bool IsLoopbackHost(const std::string& host) {
  in_addr number = {};
  return absl::EqualsIgnoreCase(host, "localhost") || host == "[::1]" ||
         (inet_pton(AF_INET, host.c_str(), &number) == 1 && ntohl(number.s_addr) >> 24 == 127);
}

bool IsNumericHost(const std::string& host) {
  in6_addr number = {};
  if (host.starts_with('[') && host.ends_with(']'))
    return inet_pton(AF_INET6, host.substr(1, host.size() - 2).c_str(), &number) == 1;
  return inet_pton(AF_INET, host.c_str(), &number) == 1;
}

}  // namespace milserve::server
