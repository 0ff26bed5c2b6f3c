#ifndef MILSERVE_SERVER_HTTP_EXCHANGE_H_
#define MILSERVE_SERVER_HTTP_EXCHANGE_H_

#include <functional>
#include <memory>
#include <string>

#include "server/dispatch/exchange.h"
#include "server/http/route.h"

namespace milserve::server {

// What an exchange needs of its connection. Thread-safe; nothing waits, and the work is done later
// on the network thread.
class HttpChannel {
 public:
  virtual ~HttpChannel() = default;

  // Then calls the exchange's OnBody, or interrupts it.
  virtual void ReadBody(size_t text_bytes) = 0;
  // The first part gives the status and the headers. `then` is told whether it was sent.
  virtual void Send(HttpResponse part, bool last, std::function<void(bool)> then) = 0;
  virtual void Abort() = 0;

  virtual std::string peer() const = 0;
  virtual std::string certificate() const = 0;
};

// One request to a method, and its response.
class HttpExchange final : public Exchange {
 public:
  HttpExchange(Dispatcher& dispatcher, CallThreads& threads, std::shared_ptr<HttpChannel> channel)
      : Exchange(dispatcher, threads), channel_(std::move(channel)) {}

  void Open(const HttpRequest& request, Route route, const Method* method);
  void OnBody(HttpBody body);

 private:
  void StartRead() override { channel_->ReadBody(codec_->text_bytes()); }
  void StartWrite() override;
  void StartEnd(const absl::Status& status, bool with_message) override;
  void Abort() override { channel_->Abort(); }
  absl::Status Decode(Message& message, size_t max_fields, bool keep) override;
  size_t Encode(const Message& message) override;
  std::string peer() const override { return channel_->peer(); }
  std::string certificate() const override { return channel_->certificate(); }

  const std::shared_ptr<HttpChannel> channel_;
  std::unique_ptr<Codec> codec_;
  const char* verbs_ = "";
  HttpBody incoming_;
  HttpResponse outgoing_;
};

// With the status 408.
absl::Status SlowRequestError();

}  // namespace milserve::server

#endif  // MILSERVE_SERVER_HTTP_EXCHANGE_H_
