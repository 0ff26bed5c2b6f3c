#ifndef MILSERVE_SERVER_HTTP_SITE_H_
#define MILSERVE_SERVER_HTTP_SITE_H_

#include <string>
#include <vector>

#include "server/http/message.h"

namespace milserve::server {

// Keeps web pages from elsewhere out. Such a page can make a browser call this server, and names
// its origin then. Or it can point a name of its own here, which the header Host then shows.
struct Site {
  // What Host may be, besides `names`.
  enum class Hosts { kLoopback, kAddresses, kAny };

  // PermissionDenied for another host or origin.
  absl::Status Check(const HttpRequest& request) const;

  Hosts hosts;
  // Trusted as Host and as Origin, on any port.
  std::vector<std::string> names;
};

}  // namespace milserve::server

#endif  // MILSERVE_SERVER_HTTP_SITE_H_
