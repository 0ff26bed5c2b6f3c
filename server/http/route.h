#ifndef MILSERVE_SERVER_HTTP_ROUTE_H_
#define MILSERVE_SERVER_HTTP_ROUTE_H_

#include <cstdint>
#include <memory>
#include <string>

#include "server/dispatch/call.h"
#include "server/http/message.h"

namespace milserve::server {

// How one protocol writes one call's messages in HTTP.
class Codec {
 public:
  using Message = google::protobuf::Message;

  virtual ~Codec() = default;

  // Where the body's text ends and its tensors begin.
  virtual size_t text_bytes() const { return SIZE_MAX; }
  // Reserves from `call` what a large body grows to.
  virtual absl::Status Decode(HttpBody body, Message& message, size_t max_fields, Call& call) = 0;
  // The answer, or one message of a stream.
  virtual HttpResponse Encode(const Message& message) const = 0;
  // The error, or what ends a stream. May be called beside the others.
  virtual HttpResponse End(const absl::Status& status) const = 0;
};

// What a request asks for.
struct Route {
  // The method's path.
  std::string path;
  // Never null, so that a refusal can be written too.
  std::unique_ptr<Codec> codec;
  absl::Status refusal = absl::OkStatus();
  // The HTTP methods that the path takes.
  const char* verbs = "POST";
};

}  // namespace milserve::server

#endif  // MILSERVE_SERVER_HTTP_ROUTE_H_
