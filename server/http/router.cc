#include "server/http/router.h"

#include "server/http/connect.h"
#include "server/http/open_inference.h"
#include "web/files.h"

namespace milserve::server {
namespace {

absl::Status CheckUncompressed(const HttpRequest& request) {
  const absl::string_view encoding = request.Header("content-encoding");
  if (encoding.empty() || encoding == "identity") return absl::OkStatus();
  return WithHttpStatus(415, absl::UnimplementedError("send the body without compression"));
}

}  // namespace

std::optional<HttpResponse> Router::FindPage(const HttpRequest& request) const {
  if (request.method != "GET" && request.method != "HEAD") return std::nullopt;
  const web::File* const file = web::FindFile(request.path);
  if (file == nullptr || !site_.Check(request).ok()) return std::nullopt;
  return HttpResponse{200,
                      {{"Content-Type", std::string(file->media_type)},
                       {"Content-Security-Policy", std::string(web::kContentSecurityPolicy)},
                       {"Referrer-Policy", "no-referrer"}},
                      std::string(file->content)};
}

std::shared_ptr<HttpExchange> Router::Begin(const HttpRequest& request,
                                            std::shared_ptr<HttpChannel> channel) {
  const bool open_inference = request.path == "/v2" || request.path.starts_with("/v2/");
  Route route = open_inference ? RouteOpenInference(request) : RouteConnect(request);
  if (absl::Status foreign = site_.Check(request); !foreign.ok()) route.refusal = foreign;
  route.refusal.Update(CheckUncompressed(request));
  route.refusal.Update(CheckBodySize(request.body_bytes));
  const Method* const method = dispatcher_.Find(route.path);
  auto exchange = std::make_shared<HttpExchange>(dispatcher_, threads_, std::move(channel));
  exchange->Open(request, std::move(route), method);
  return exchange;
}

absl::Status Router::CheckBodySize(size_t bytes) const {
  if (bytes <= max_body_bytes_) return absl::OkStatus();
  return WithHttpStatus(413, absl::ResourceExhaustedError(absl::StrCat(
                                 "the body is larger than the server's --max-message-bytes, ",
                                 max_body_bytes_, "; send less at once, or stream it over gRPC")));
}

}  // namespace milserve::server
