#ifndef MILSERVE_SERVER_GRPC_EXCHANGE_H_
#define MILSERVE_SERVER_GRPC_EXCHANGE_H_

#include <grpcpp/generic/async_generic_service.h>

#include <optional>

#include "server/dispatch/exchange.h"
#include "server/grpc/inflow.h"

namespace milserve::server {

// One RPC on a completion queue, whose thread is its network thread.
class GrpcExchange final : public Exchange {
 public:
  enum Event { kAccepted, kRead, kWritten, kFinished, kDone, kEvents };
  struct Tag {
    GrpcExchange* exchange;
    Event event;
  };
  // What the exchanges of one listener share.
  struct Shared {
    Dispatcher& dispatcher;
    // Methods whose paths begin otherwise are not offered.
    std::string path_prefix;
    // What a call may send before any of it is read.
    size_t window;
    Inflow inflow = {};
    CallThreads threads = {};
  };

  explicit GrpcExchange(Shared& shared);

  void Await(grpc::AsyncGenericService& service, grpc::ServerCompletionQueue& queue);
  // True once no further event will come.
  bool Deliver(Event event, bool ok);

  // The size that a prediction which is still arriving will probably have; 0 while it seems small.
  size_t GuessSize(Clock::time_point now);

 private:
  void Accept();
  bool is_whole_prediction() const { return method()->lane == Lane::kPredict && method()->quick; }
  absl::string_view Header(const char* name) const;

  void StartRead() override;
  void StartWrite() override;
  void StartEnd(const absl::Status& status, bool with_message) override;
  void Abort() override { context_.TryCancel(); }
  absl::Status Decode(Message& message, size_t max_fields, bool keep) override;
  size_t Encode(const Message& message) override;
  std::string peer() const override { return context_.peer(); }
  std::string certificate() const override;

  Shared& shared_;
  grpc::GenericServerContext context_;
  grpc::GenericServerAsyncReaderWriter stream_{&context_};
  Tag tags_[kEvents];
  grpc::ByteBuffer incoming_;
  grpc::ByteBuffer outgoing_;
  std::optional<Inflow::Meter> meter_;
  bool done_ = false;
};

}  // namespace milserve::server

#endif  // MILSERVE_SERVER_GRPC_EXCHANGE_H_
