#include "server/rpc/exchange.h"

#include <grpcpp/impl/codegen/proto_utils.h>

#include <atomic>

#include "absl/strings/ascii.h"
#include "core/base/wire.h"
#include "server/runtime/log.h"

namespace milserve::server {
namespace {

using google::protobuf::Message;
using Codec = grpc::SerializationTraits<Message>;

// Messages up to this size are bounded well enough by the count of calls.
constexpr size_t kSmallMessage = 64 << 10;
constexpr size_t kSmallChunk = (1 << 20) + kSmallMessage;

// A request that takes longer than this to arrive is probably large.
constexpr std::chrono::milliseconds kSlowArrival(20);

absl::Status Idle() {
  return absl::DeadlineExceededError(
      "the client was idle or too slow for the server's --idle-timeout");
}
absl::Status Gone() { return absl::CancelledError("the client has gone"); }

grpc::ByteBuffer Serialize(const Message& message) {
  grpc::ByteBuffer buffer;
  bool owned = false;
  // It fails only past 2 GiB, and every answer has a far lower limit.
  Codec::Serialize(message, &buffer, &owned);
  return buffer;
}

std::string RequestId(std::string given) {
  static std::atomic<uint64_t> next = std::chrono::system_clock::now().time_since_epoch().count();
  if (!given.empty() && given.size() <= 128 && std::ranges::all_of(given, absl::ascii_isgraph))
    return given;
  return absl::StrCat(absl::Hex(next++));
}

// Trailers are limited to 8 KiB, and escaping may triple a byte. An error's advice is at its end.
std::string Shorten(absl::string_view message) {
  constexpr size_t kKept = 1000;
  if (message.size() <= 2 * kKept) return std::string(message);
  const auto character_at = [&](size_t at) {
    while (at < message.size() && (message[at] & 0xC0) == 0x80) ++at;
    return at;
  };
  return absl::StrCat(message.substr(0, character_at(kKept)), " ... ",
                      message.substr(character_at(message.size() - kKept)));
}

}  // namespace

Exchange::Exchange(Routes& routes) : routes_(routes), patience_(routes.idle_timeout) {
  for (int event = 0; event < kEvents; ++event) tags_[event] = {this, static_cast<Event>(event)};
}

Exchange::~Exchange() { Leave(); }

void Exchange::Await(grpc::AsyncGenericService& service, grpc::ServerCompletionQueue& queue) {
  context_.AsyncNotifyWhenDone(&tags_[kDone]);
  service.RequestCall(&context_, &stream_, &queue, &queue, &tags_[kAccepted]);
}

bool Exchange::Deliver(Event event, bool ok) {
  if (event == kAccepted) {
    if (!ok) return true;
    began_ = stage_began_ = Clock::now();
    if (const absl::Status refusal = Admit(); !refusal.ok()) {
      Finish(refusal);
      return false;
    }
    stage_ = Stage::kAwaitingRequest;
    reading_ = true;
    stream_.Read(&incoming_, &tags_[kRead]);
    return false;
  }
  std::unique_lock lock(mutex_);
  if (event == kRead || event == kWritten) {
    (event == kRead ? reading_ : writing_) = false;
    succeeded_ = ok;
    changed_.notify_one();
  }
  if (event == kFinished) stage_ = Stage::kFinished;
  if (event == kDone) {
    done_ = true;
    if (context_.IsCancelled()) monitor_.Cancel();
  }
  if (event == kRead && stage_ == Stage::kAwaitingRequest) {
    stage_ = Stage::kHandling;
    lock.unlock();
    Dispatch(ok);
    return false;
  }
  return stage_ == Stage::kFinished && done_ && !reading_ && !writing_;
}

void Exchange::Expire(Clock::time_point now) {
  std::unique_lock lock(mutex_);
  const Stage stage = stage_;
  const Clock::duration waited = now - stage_began_;
  lock.unlock();
  if (stage == Stage::kAwaitingRequest && method_->lane == Lane::kPredict && method_->quick &&
      waited > kSlowArrival) {
    const size_t bytes = routes_.gate.admission.ExpectedBytes(waited);
    if (bytes > message_bytes_) {
      const absl::Status room = routes_.gate.admission.Hold(bytes - message_bytes_, message_bytes_);
      if (!room.ok()) return Finish(room);
      message_bytes_ = bytes;
    }
  }
  if (waited < routes_.idle_timeout) return;
  if (stage == Stage::kAwaitingRequest) Finish(Idle());
  if (stage == Stage::kFinishing || stage == Stage::kFinished) context_.TryCancel();
}

std::string Exchange::Header(const char* name) const {
  const auto found = context_.client_metadata().find(name);
  return found == context_.client_metadata().end()
             ? ""
             : std::string(found->second.data(), found->second.size());
}

absl::Status Exchange::Admit() {
  const auto found = routes_.methods.find(context_.method());
  if (found == routes_.methods.end())
    return absl::UnimplementedError("this server has no such method");
  method_ = &found->second;
  MILSERVE_RETURN_IF_ERROR(routes_.gate.tokens.Authorize(Header("authorization"), method_->role));
  MILSERVE_RETURN_IF_ERROR(routes_.gate.admission.Enter(method_->lane));
  admitted_ = true;
  return absl::OkStatus();
}

void Exchange::Dispatch(bool has_message) {
  absl::Status status = has_message ? HoldMessage(kSmallMessage) : Check();
  if (status.ok() && !has_message) status = Invalid("the call brought no message");
  if (status.ok() && method_->lane == Lane::kProbe && message_bytes_ > 0)
    status = Invalid("the message is too large for a probe");
  if (!status.ok()) return Finish(status);
  if (method_->quick && message_bytes_ == 0) {
    status = Handle();
    if (!deferred_) return Finish(status);
  }
  may_wait_ = true;
  status = routes_.threads.Start([self = shared_from_this()] { self->Finish(self->Handle()); });
  if (!status.ok()) Finish(status);
}

absl::Status Exchange::Handle() {
  has_unread_ = true;
  try {
    MILSERVE_RETURN_IF_ERROR(Check());
    return method_->handle(*this);
  } catch (const std::bad_alloc&) {
    return absl::ResourceExhaustedError("the server ran out of memory");
  }
}

absl::Status Exchange::Defer() {
  deferred_ = true;
  return absl::UnavailableError("deferred");
}

absl::Status Exchange::Check() const {
  if (context_.deadline() <= std::chrono::system_clock::now())
    return absl::DeadlineExceededError("the deadline has passed");
  return monitor_.cancelled() ? Gone() : absl::OkStatus();
}

absl::Status Exchange::HoldMessage(size_t free_bytes) {
  routes_.gate.admission.Release(std::exchange(message_bytes_, 0));
  const size_t bytes = incoming_.Length();
  Earn(bytes);
  if (bytes <= free_bytes) return absl::OkStatus();
  if (method_->quick && bytes <= routes_.gate.admission.max_bytes()) {
    routes_.gate.admission.NoteLargeMessage(bytes);
  }
  MILSERVE_RETURN_IF_ERROR(routes_.gate.admission.Hold(bytes, reserved_bytes_));
  message_bytes_ = bytes;
  return absl::OkStatus();
}

absl::Status Exchange::Reserve(size_t bytes) {
  MILSERVE_RETURN_IF_ERROR(routes_.gate.admission.Hold(bytes, reserved_bytes_ + message_bytes_));
  reserved_bytes_ += bytes;
  return absl::OkStatus();
}

absl::Status Exchange::Parse(Message& message) {
  if (incoming_.Length() > kSmallMessage) {
    // A manifest of the most bags has 1.75 million.
    const size_t max_fields = method_->lane == Lane::kPredict ? 100'000 : 2'000'000;
    grpc::ProtoBufferReader reader(&incoming_);
    google::protobuf::io::CodedInputStream input(&reader);
    MILSERVE_RETURN_IF_ERROR(CheckWireSize(input, *message.GetDescriptor(), max_fields));
  }
  // Parsing empties its buffer, and a deferred handler reads the message again.
  grpc::ByteBuffer buffer = incoming_;
  if (may_wait_) incoming_.Clear();
  return Codec::Deserialize(&buffer, &message).ok()
             ? absl::OkStatus()
             : Invalid("the message is not a valid ", message.GetTypeName());
}

// A client that only trickles runs out of patience as one that is silent does.
void Exchange::Earn(size_t bytes) {
  constexpr std::chrono::microseconds kPerByte(250);
  patience_ = std::min<Clock::duration>(patience_ + bytes * kPerByte, routes_.idle_timeout);
}

absl::Status Exchange::WaitFor(const bool& pending, std::unique_lock<std::mutex>& lock) {
  const Clock::time_point end = Clock::now() + patience_;
  if (!changed_.wait_until(lock, end, [&] { return !pending; })) return Idle();
  patience_ = end - Clock::now();
  return absl::OkStatus();
}

absl::StatusOr<bool> Exchange::Read(Message& message) {
  if (!std::exchange(has_unread_, false)) {
    std::unique_lock lock(mutex_);
    reading_ = true;
    stream_.Read(&incoming_, &tags_[kRead]);
    MILSERVE_RETURN_IF_ERROR(WaitFor(reading_, lock));
    MILSERVE_RETURN_IF_ERROR(Check());
    if (!succeeded_) return false;
    lock.unlock();
    MILSERVE_RETURN_IF_ERROR(HoldMessage(kSmallChunk));
  }
  MILSERVE_RETURN_IF_ERROR(Parse(message));
  return true;
}

absl::Status Exchange::Write(const Message& message) {
  const grpc::ByteBuffer buffer = Serialize(message);
  Earn(buffer.Length());
  std::unique_lock lock(mutex_);
  writing_ = true;
  stream_.Write(buffer, &tags_[kWritten]);
  if (WaitFor(writing_, lock).ok()) return succeeded_ ? absl::OkStatus() : Gone();
  // A status cannot overtake a message that the client does not take.
  context_.TryCancel();
  changed_.wait(lock, [&] { return !writing_; });
  return Idle();
}

void Exchange::Reply(const Message& message) { reply_ = Serialize(message); }

void Exchange::Leave() {
  routes_.gate.admission.Release(std::exchange(message_bytes_, 0) +
                                 std::exchange(reserved_bytes_, 0));
  if (std::exchange(admitted_, false)) routes_.gate.admission.Leave(method_->lane);
}

void Exchange::Finish(const absl::Status& status) {
  const std::string request_id = RequestId(Header("x-request-id"));
  Record(status, request_id);
  // Before the client can hear of the end, so that its next call finds the room. A large
  // answer keeps its place until it has been sent.
  if (status.ok() && reply_ && reply_->Length() > kSmallMessage) {
    routes_.gate.admission.Release(std::exchange(message_bytes_, 0) +
                                   std::exchange(reserved_bytes_, reply_->Length()));
    routes_.gate.admission.Force(reserved_bytes_);
  } else {
    Leave();
  }
  {
    const std::lock_guard lock(mutex_);
    stage_ = Stage::kFinishing;
    stage_began_ = Clock::now();
  }
  context_.AddTrailingMetadata("x-request-id", request_id);
  if (status.ok() && reply_) {
    stream_.WriteAndFinish(*reply_, {}, grpc::Status::OK, &tags_[kFinished]);
  } else {
    stream_.Finish({static_cast<grpc::StatusCode>(status.code()), Shorten(status.message())},
                   &tags_[kFinished]);
  }
}

void Exchange::Record(const absl::Status& status, const std::string& request_id) const {
  static const std::string kUnknown = "unknown";
  const std::string& method = method_ ? method_->path : kUnknown;
  const double seconds = std::chrono::duration<double>(Clock::now() - began_).count();
  if (routes_.gate.observe) routes_.gate.observe(method, status.code(), seconds);
  const bool our_fault = absl::IsInternal(status) || absl::IsDataLoss(status);
  const bool routine =
      (status.ok() || absl::IsResourceExhausted(status)) && method_->lane != Lane::kManage;
  const Level level = our_fault ? Level::kError : routine ? Level::kDebug : Level::kInfo;
  if (!ShouldLog(level)) return;
  // The other messages may quote what the client sent.
  const bool quoted = our_fault || absl::IsUnavailable(status) || absl::IsResourceExhausted(status);
  Log(level, "call",
      {{"request_id", request_id},
       {"method", method},
       {"code", absl::StatusCodeToString(status.code())},
       {"seconds", seconds},
       {"peer", context_.peer()},
       {"error", quoted ? std::string(status.message()) : ""}});
}

}  // namespace milserve::server
