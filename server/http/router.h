#ifndef MILSERVE_SERVER_HTTP_ROUTER_H_
#define MILSERVE_SERVER_HTTP_ROUTER_H_

#include <memory>
#include <optional>

#include "server/http/exchange.h"
#include "server/http/site.h"

namespace milserve::server {

// Decides what a request is, from all that comes before its body.
class Router {
 public:
  Router(Dispatcher& dispatcher, Site site, size_t max_body_bytes)
      : dispatcher_(dispatcher), site_(std::move(site)), max_body_bytes_(max_body_bytes) {}

  // One of the built-in web files. They hold no data, and so need no token.
  std::optional<HttpResponse> FindPage(const HttpRequest& request) const;
  // Anything else is a call, if only to be refused and counted.
  std::shared_ptr<HttpExchange> Begin(const HttpRequest& request,
                                      std::shared_ptr<HttpChannel> channel);

  absl::Status CheckBodySize(size_t bytes) const;
  std::chrono::milliseconds idle_timeout() const { return dispatcher_.options().idle_timeout; }

 private:
  Dispatcher& dispatcher_;
  const Site site_;
  const size_t max_body_bytes_;
  CallThreads threads_;
};

}  // namespace milserve::server

#endif  // MILSERVE_SERVER_HTTP_ROUTER_H_
