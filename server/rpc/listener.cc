#include "server/rpc/listener.h"

#include <grpcpp/resource_quota.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <atomic>
#include <thread>

#include "server/rpc/exchange.h"

namespace milserve::server {
namespace {

std::shared_ptr<grpc::ServerCredentials> Credentials(const ListenOptions& options) {
  if (options.certificate.empty()) return grpc::InsecureServerCredentials();
  grpc::SslServerCredentialsOptions tls(
      options.client_authority.empty()
          ? GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE
          : GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  tls.pem_root_certs = options.client_authority;
  tls.pem_key_cert_pairs.push_back({options.key, options.certificate});
  return grpc::SslServerCredentials(tls);
}

void Configure(const ListenOptions& options, size_t max_bytes, grpc::ServerBuilder& builder) {
  // Otherwise a second server could start on the same port without a word.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 120'000);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 10'000);
  if (options.max_connection_age.count() > 0) {
    builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_AGE_MS,
                               static_cast<int>(options.max_connection_age.count()));
  }
  // Left to itself gRPC widens the window until a flood's requests fill the buffers before any can
  // be refused.
  constexpr int kWindowBytes = 2 << 20;
  builder.AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, kWindowBytes);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_FRAME_SIZE, kWindowBytes);
  builder.SetMaxReceiveMessageSize(static_cast<int>(options.max_message_bytes));
  // The last bound on messages that are on their way, should admission misjudge their size.
  builder.SetResourceQuota(grpc::ResourceQuota().Resize(2 * std::max(max_bytes, kMaxMessageBytes)));
}

class GrpcListener final : public Listener {
 public:
  GrpcListener(const ListenOptions& options, const Gate& gate, const Methods& methods)
      : routes_{gate, options.idle_timeout} {
    for (const Method& method : methods) routes_.methods.emplace(method.path, method);
  }

  ~GrpcListener() override {
    if (server_ != nullptr)
      server_->Shutdown(std::chrono::system_clock::now() + std::chrono::seconds(1));
    closing_ = true;
  }

  absl::Status Open(const ListenOptions& options) {
    grpc::ServerBuilder builder;
    int port = 0;
    Configure(options, routes_.gate.admission.max_bytes(), builder);
    builder.AddListeningPort(options.address, Credentials(options), &port);
    builder.RegisterAsyncGenericService(&service_);
    for (size_t i = 0; i < options.network_threads; ++i)
      queues_.push_back(builder.AddCompletionQueue());
    server_ = builder.BuildAndStart();
    for (const auto& queue : queues_)
      threads_.emplace_back([this, &queue = *queue] { Poll(queue); });
    if (server_ == nullptr) {
      return absl::UnavailableError(absl::StrCat(
          "cannot listen on ", options.address, ": the address is in use or not this machine's",
          options.certificate.empty() ? "" : ", or the certificate and key are unusable"));
    }
    address_ = options.address.starts_with("unix:")
                   ? options.address
                   : absl::StrCat(options.address.substr(0, options.address.rfind(':')), ":", port);
    return absl::OkStatus();
  }

  const std::string& address() const override { return address_; }

 private:
  void Poll(grpc::ServerCompletionQueue& queue) {
    constexpr int kAwaited = 8;
    constexpr std::chrono::milliseconds kBusyTick(10);
    constexpr std::chrono::milliseconds kIdleTick(100);
    std::unordered_map<Exchange*, std::shared_ptr<Exchange>> exchanges;
    const auto await_call = [&] {
      const auto exchange = std::make_shared<Exchange>(routes_);
      exchanges.emplace(exchange.get(), exchange);
      exchange->Await(service_, queue);
    };
    for (int i = 0; i < kAwaited && server_ != nullptr; ++i) await_call();

    void* tag = nullptr;
    bool ok = false;
    auto next_tick = Exchange::Clock::now();
    while (!closing_ || !exchanges.empty()) {
      const auto tick = routes_.gate.admission.calls(Lane::kPredict) > 0 ? kBusyTick : kIdleTick;
      if (queue.AsyncNext(&tag, &ok, std::chrono::system_clock::now() + tick) ==
          grpc::CompletionQueue::GOT_EVENT) {
        const auto [exchange, event] = *static_cast<Exchange::Tag*>(tag);
        if (event == Exchange::kAccepted && ok) await_call();
        if (exchange->Deliver(event, ok)) exchanges.erase(exchange);
      }
      if (const auto now = Exchange::Clock::now(); now >= next_tick) {
        for (const auto& [exchange, owner] : exchanges) exchange->Expire(now);
        next_tick = now + kBusyTick;
      }
    }
    queue.Shutdown();
    while (queue.Next(&tag, &ok)) {
    }
  }

  grpc::AsyncGenericService service_;
  std::vector<std::unique_ptr<grpc::ServerCompletionQueue>> queues_;
  std::unique_ptr<grpc::Server> server_;
  Routes routes_;
  std::string address_;
  std::atomic<bool> closing_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Listener>> Listener::Start(const ListenOptions& options,
                                                          const Gate& gate,
                                                          const Methods& methods) {
  auto listener = std::make_unique<GrpcListener>(options, gate, methods);
  MILSERVE_RETURN_IF_ERROR(listener->Open(options));
  return listener;
}

}  // namespace milserve::server
