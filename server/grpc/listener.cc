#include "server/grpc/listener.h"

#include <grpcpp/resource_quota.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <atomic>
#include <thread>

#include "absl/synchronization/mutex.h"
#include "server/grpc/credentials.h"
#include "server/grpc/exchange.h"
#include "server/runtime/guarded.h"

namespace milserve::server {
namespace {

using Exchanges = std::unordered_map<GrpcExchange*, std::shared_ptr<GrpcExchange>>;

// A long link carries one window in each round trip, and each call may send one before it can be
// refused. gRPC has no setting for a connection's window. It is narrow, unless gRPC probes the
// link; then it starts wide, and narrows for new connections when its buffers are full.
constexpr size_t kNarrowWindow = 2 << 20;
constexpr size_t kWideWindow = 4 << 20;

size_t WindowFor(size_t max_bytes) {
  return max_bytes >= 64 * kWideWindow ? kWideWindow : kNarrowWindow;
}

void Configure(const GrpcOptions& options, size_t max_bytes, grpc::ServerBuilder& builder) {
  // Otherwise a second server could start on the same port without a word.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 120'000);
  // Clients and gateways ping as often as they like, and 0 never cuts them off for it.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0);
  if (options.max_connection_age.count() > 0) {
    builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_AGE_MS,
                               static_cast<int>(options.max_connection_age.count()));
  }
  const size_t window = WindowFor(max_bytes);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, window == kWideWindow);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, static_cast<int>(window));
  // Each connection keeps a buffer of this size.
  builder.AddChannelArgument(GRPC_ARG_TCP_MAX_READ_CHUNK_SIZE, 256 << 10);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_FRAME_SIZE, 2 << 20);
  builder.SetMaxReceiveMessageSize(static_cast<int>(options.max_message_bytes));
  // The last bound on messages that are on their way, should their size be misjudged.
  builder.SetResourceQuota(
      grpc::ResourceQuota().Resize(3 * std::max(max_bytes, options.max_message_bytes)));
}

// Holds memory for the large requests that are still arriving. Where there is too little the
// youngest are refused, so that the others get through.
void AdmitArrivals(const Exchanges& exchanges, Exchange::Clock::time_point now, size_t max_bytes) {
  std::vector<std::pair<GrpcExchange*, size_t>> large;
  for (const auto& [exchange, owner] : exchanges) {
    if (const size_t bytes = exchange->GuessSize(now); bytes > 0)
      large.emplace_back(exchange, bytes);
  }
  std::ranges::sort(large, {}, [](const auto& one) { return one.first->began(); });
  for (size_t next = 0; next < large.size();) {
    const auto [exchange, bytes] = large[next];
    const absl::Status room = exchange->Expect(bytes);
    if (room.ok() || bytes > max_bytes) {
      if (!room.ok()) exchange->Interrupt(room);
      ++next;
    } else {
      large.back().first->Interrupt(room);
      large.pop_back();
    }
  }
}

class GrpcListener final : public Listener {
 public:
  GrpcListener(const GrpcOptions& options, Dispatcher& dispatcher)
      : shared_{dispatcher, options.path_prefix, WindowFor(dispatcher.admission().max_bytes())} {}

  ~GrpcListener() override {
    if (server_ != nullptr)
      server_->Shutdown(std::chrono::system_clock::now() + std::chrono::seconds(1));
    closing_ = true;
  }

  absl::Status Open(const GrpcOptions& options) {
    if (options.certificates != nullptr) MILSERVE_RETURN_IF_ERROR(Renew(*options.certificates));
    grpc::ServerBuilder builder;
    int port = 0;
    Configure(options, shared_.dispatcher.admission().max_bytes(), builder);
    builder.AddListeningPort(options.address, credentials_.Make(), &port);
    builder.RegisterAsyncGenericService(&service_);
    for (size_t i = 0; i < options.network_threads; ++i)
      queues_.push_back(builder.AddCompletionQueue());
    server_ = builder.BuildAndStart();
    for (const auto& queue : queues_)
      threads_.emplace_back([this, &queue = *queue] { Poll(queue); });
    if (server_ == nullptr) {
      return absl::UnavailableError(absl::StrCat("cannot listen on ", options.address,
                                                 ": the address is in use or not this machine's"));
    }
    address_ = options.address.starts_with("unix:")
                   ? options.address
                   : absl::StrCat(options.address.substr(0, options.address.rfind(':')), ":", port);
    return absl::OkStatus();
  }

  const std::string& address() const override { return address_; }
  absl::Status Renew(const Certificates& certificates) override {
    return credentials_.Set(certificates);
  }

 private:
  void Poll(grpc::ServerCompletionQueue& queue) {
    constexpr size_t kAwaited = 8;
    constexpr std::chrono::milliseconds kBusyTick(10);
    constexpr std::chrono::milliseconds kIdleTick(100);
    const Admission& admission = shared_.dispatcher.admission();
    Exchanges exchanges;
    size_t wanted = server_ == nullptr ? 0 : kAwaited;
    void* tag = nullptr;
    bool ok = false;
    auto next_tick = Exchange::Clock::now();
    const auto step = [&] {
      const auto tick = admission.calls(Lane::kPredict) > 0 ? kBusyTick : kIdleTick;
      if (queue.AsyncNext(&tag, &ok, std::chrono::system_clock::now() + tick) ==
          grpc::CompletionQueue::GOT_EVENT) {
        const auto [exchange, event] = *static_cast<GrpcExchange::Tag*>(tag);
        if (event == GrpcExchange::kAccepted && ok) ++wanted;
        if (exchange->Deliver(event, ok)) exchanges.erase(exchange);
      }
      if (const auto now = Exchange::Clock::now(); now >= next_tick) {
        for (const auto& [exchange, owner] : exchanges) exchange->Tick(now);
        AdmitArrivals(exchanges, now, admission.max_bytes());
        next_tick = now + kBusyTick;
      }
    };
    const auto await_calls = [&] {
      for (; wanted > 0; --wanted) {
        const auto exchange = std::make_shared<GrpcExchange>(shared_);
        exchanges.emplace(exchange.get(), exchange);
        exchange->Await(service_, queue);
      }
    };
    while (!closing_ || !exchanges.empty()) {
      Attempt(await_calls);
      Attempt(step);
    }
    queue.Shutdown();
    while (queue.Next(&tag, &ok)) {
    }
  }

  RenewableCredentials credentials_;
  grpc::AsyncGenericService service_;
  std::vector<std::unique_ptr<grpc::ServerCompletionQueue>> queues_;
  std::unique_ptr<grpc::Server> server_;
  GrpcExchange::Shared shared_;
  std::string address_;
  std::atomic<bool> closing_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Listener>> ListenForGrpc(const GrpcOptions& options,
                                                        Dispatcher& dispatcher) {
  // Debian's Abseil is built to look for deadlocks, at a cost to every lock that gRPC takes.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  auto listener = std::make_unique<GrpcListener>(options, dispatcher);
  MILSERVE_RETURN_IF_ERROR(listener->Open(options));
  return listener;
}

}  // namespace milserve::server
