#include "server/http/exchange.h"

#include "absl/strings/numbers.h"

namespace milserve::server {

absl::Status SlowRequestError() {
  return WithHttpStatus(408, absl::DeadlineExceededError("the request came too slowly"));
}

void HttpExchange::Open(const HttpRequest& request, Route route, const Method* method) {
  constexpr char kTimeoutHeader[] = "connect-timeout-ms";
  codec_ = std::move(route.codec);
  verbs_ = route.verbs;
  Arrival arrival{.method = method,
                  .authorization = request.Header("authorization"),
                  .request_id = request.Header("x-request-id"),
                  .bytes = request.body_bytes,
                  .refusal = route.refusal};
  const absl::string_view timeout = request.Header(kTimeoutHeader);
  if (uint64_t milliseconds = 0; timeout.size() <= 10 && absl::SimpleAtoi(timeout, &milliseconds)) {
    arrival.deadline = Clock::now() + std::chrono::milliseconds(milliseconds);
  } else if (!timeout.empty()) {
    arrival.refusal.Update(Invalid("Connect-Timeout-Ms must be a number of at most ten digits"));
  }
  Begin(arrival);
}

void HttpExchange::OnBody(HttpBody body) {
  incoming_ = std::move(body);
  OnRead(incoming_.size());
}

void HttpExchange::StartWrite() {
  outgoing_.headers.emplace_back("X-Request-Id", request_id());
  channel_->Send(std::move(outgoing_), false,
                 [self = shared_from_this()](bool sent) { self->OnWritten(sent); });
}

void HttpExchange::StartEnd(const absl::Status& status, bool with_message) {
  HttpResponse response = codec_->End(status == IdleError() ? WithHttpStatus(408, status) : status);
  if (with_message) {
    outgoing_.body += response.body;
    response = std::move(outgoing_);
  }
  response.headers.emplace_back("X-Request-Id", request_id());
  if (response.status == 401) response.headers.emplace_back("WWW-Authenticate", "Bearer");
  if (response.status == 405) response.headers.emplace_back("Allow", verbs_);
  channel_->Send(std::move(response), true,
                 [self = shared_from_this()](bool /*sent*/) { self->OnEndSent(); });
}

absl::Status HttpExchange::Decode(Message& message, size_t max_fields, bool keep) {
  HttpBody body;
  if (keep) {
    body = incoming_;
  } else {
    std::swap(body, incoming_);
  }
  return codec_->Decode(std::move(body), message, max_fields, *this);
}

size_t HttpExchange::Encode(const Message& message) {
  outgoing_ = codec_->Encode(message);
  return outgoing_.body.size();
}

}  // namespace milserve::server
