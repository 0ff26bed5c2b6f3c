#include "client/cpp/connection.h"

#include <arpa/inet.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/security/credentials.h>

#include <algorithm>
#include <random>
#include <thread>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "client/cpp/files.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/base/version.h"
#include "google/protobuf/descriptor.h"

namespace milserve::client {
namespace {

using std::chrono::milliseconds;

constexpr size_t kMaxPemBytes = size_t{4} << 20;
constexpr size_t kMaxTokenBytes = 4'096;

bool UsesTls(const ConnectOptions& options) {
  return options.tls || !options.tls_ca_file.empty() || !options.tls_cert_file.empty();
}

// Whether the address is certain to stay on this machine. It looks up no name.
bool IsLoopback(absl::string_view address) {
  if (absl::StartsWith(address, "unix:") || absl::StartsWith(address, "unix-abstract:"))
    return true;
  absl::ConsumePrefix(&address, "dns:///");
  const std::string host(address.substr(0, address.rfind(':')));
  in_addr number = {};
  if (inet_pton(AF_INET, host.c_str(), &number) == 1) {
    return ntohl(number.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
  }
  return absl::EqualsIgnoreCase(host, "localhost") || host == "[::1]" || address == "[::1]";
}

absl::StatusOr<std::string> ReadPem(const std::string& path) {
  if (path.empty()) return std::string();
  MILSERVE_ASSIGN_OR_RETURN(std::string pem, ReadFile(path, kMaxPemBytes));
  if (absl::StrContains(pem, "-----BEGIN ")) return pem;
  return Invalid(Printable(path), ": it is not a PEM file, which has a -----BEGIN line");
}

absl::StatusOr<std::shared_ptr<grpc::ChannelCredentials>> Credentials(
    const ConnectOptions& options) {
  if (options.tls_cert_file.empty() != options.tls_key_file.empty()) {
    return Invalid("mutual TLS needs both --tls-cert and --tls-key");
  }
  if (!UsesTls(options)) return grpc::InsecureChannelCredentials();
  grpc::SslCredentialsOptions ssl;
  MILSERVE_ASSIGN_OR_RETURN(ssl.pem_root_certs, ReadPem(options.tls_ca_file));
  MILSERVE_ASSIGN_OR_RETURN(ssl.pem_cert_chain, ReadPem(options.tls_cert_file));
  MILSERVE_ASSIGN_OR_RETURN(ssl.pem_private_key, ReadPem(options.tls_key_file));
  return grpc::SslCredentials(ssl);
}

absl::StatusOr<std::string> ReadToken(const std::string& path) {
  if (path.empty()) return std::string();
  MILSERVE_ASSIGN_OR_RETURN(std::string token, ReadFile(path, kMaxTokenBytes));
  absl::StripAsciiWhitespace(&token);
  if (!token.empty() && std::ranges::all_of(token, absl::ascii_isgraph)) return token;
  return Invalid(Printable(path), ": a token file holds one token of printable ASCII, and ",
                 "nothing else");
}

grpc::ChannelArguments Arguments(const std::string& address) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(kMaxMessageBytes);
  arguments.SetMaxSendMessageSize(kMaxMessageBytes);
  arguments.SetUserAgentPrefix(absl::StrCat("milserve/", Version()));
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1'000);
  // Despite its name, the time that one attempt to connect may take.
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, 5'000);
  // Notices a server that vanished during a watch. Servers refuse pings under five minutes apart.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 330'000);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  // Clusters often set http_proxy, and a proxy cannot reach this machine's loopback.
  if (IsLoopback(address)) arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  return arguments;
}

// Every request message is declared beside the one service that takes it. Of two methods that take
// it, such as Predict and Classify, the first is the general one.
std::string MethodTaking(const google::protobuf::Descriptor& request) {
  const google::protobuf::ServiceDescriptor& service = *request.file()->service(0);
  int method = 0;
  while (service.method(method)->input_type() != &request) ++method;
  return absl::StrCat("/", service.full_name(), "/", service.method(method)->name());
}

// How a call ends when the server shuts down under it. This client cancels only calls that it has
// dropped, whose status nobody reads, so a cancellation always comes from the other side.
bool WasCutOff(const absl::Status& status) {
  return absl::IsCancelled(status) ||
         (absl::IsUnknown(status) && absl::StrContains(status.message(), "Stream removed")) ||
         (absl::IsInternal(status) && absl::StrContains(status.message(), "RST_STREAM"));
}

bool MayPass(const absl::Status& status, Retry retry) {
  return absl::IsAborted(status) || (absl::IsUnavailable(status) && retry != Retry::kIfAborted) ||
         (absl::IsResourceExhausted(status) && retry == Retry::kIfUnavailableOrFull);
}

absl::Status EndedEarly() { return absl::InternalError("the server ended the call early"); }

}  // namespace

absl::StatusOr<std::shared_ptr<Connection>> Connection::Open(const ConnectOptions& options) {
  if (options.address.empty() || absl::StartsWith(options.address, "http://") ||
      absl::StartsWith(options.address, "https://")) {
    return Invalid("the server's address is HOST:PORT, not ", Quote(options.address));
  }
  MILSERVE_ASSIGN_OR_RETURN(const auto credentials, Credentials(options));
  MILSERVE_ASSIGN_OR_RETURN(std::string token, ReadToken(options.token_file));
  if (!token.empty() && !UsesTls(options) && !IsLoopback(options.address) &&
      !options.insecure_token) {
    return Invalid("without TLS, anyone on the way to ", Printable(options.address),
                   " could read the token. Add --tls or --tls-ca, or --insecure-token if the ",
                   "network is private");
  }
  return std::make_shared<Connection>(
      options, std::move(token),
      grpc::CreateCustomChannel(options.address, credentials, Arguments(options.address)));
}

Connection::Connection(ConnectOptions options, std::string token,
                       std::shared_ptr<grpc::Channel> channel)
    : options_(std::move(options)), token_(std::move(token)), channel_(std::move(channel)) {}

absl::Status Connection::Repeat(Retry retry, absl::FunctionRef<absl::Status()> attempt) const {
  using Clock = std::chrono::steady_clock;
  std::optional<Clock::time_point> give_up;
  for (milliseconds pause(50);; pause = std::min(2 * pause, milliseconds(2'000))) {
    absl::Status status = attempt();
    if (!MayPass(status, retry) || !reached_) return status;
    const Clock::time_point now = Clock::now();
    if (!give_up) give_up = now + options_.retry_for;
    if (now >= *give_up) return status;
    // Clients that were turned away together should not return together.
    std::random_device random;
    std::this_thread::sleep_for(pause * std::uniform_real_distribution(0.5, 1.0)(random));
  }
}

absl::Status Connection::Explain(const absl::Status& status) {
  if (absl::IsUnauthenticated(status) && token_.empty()) {
    return absl::UnauthenticatedError(absl::StrCat(status.message(), "; give --token-file"));
  }
  const std::string address = Printable(options_.address);
  if (WasCutOff(status)) {
    reached_ = true;
    return absl::UnavailableError(absl::StrCat("the server at ", address, " cut the call off, as ",
                                               "it does when it stops (", status.message(), ")"));
  }
  if (!absl::IsUnavailable(status) || channel_->GetState(false) == GRPC_CHANNEL_READY) {
    reached_ = true;
    return status;
  }
  if (reached_) return Within(status, "lost the server at ", address);
  const char* advice = "Start milserved, or give its address with --server";
  if (!absl::StrContains(status.message(), "refused") &&
      !absl::StrContains(status.message(), "DNS")) {
    advice = UsesTls(options_) ? "Check --server and --tls-ca, that the server uses TLS, and "
                                 "whether it asks for --tls-cert and --tls-key"
                               : "Check --server; if the server uses TLS, add --tls or --tls-ca";
  }
  return absl::UnavailableError(
      absl::StrCat("no server answers at ", address, ". ", advice, " (", status.message(), ")"));
}

// gRPC's untyped calls are asynchronous; this waits for each step in turn.
struct Call::Stream {
  bool Wait() {
    void* tag = nullptr;
    bool ok = false;
    return queue.Next(&tag, &ok) && ok;
  }

  bool Read(grpc::ByteBuffer& buffer) {
    rpc->Read(&buffer, this);
    return Wait();
  }

  grpc::Status Finish() {
    for (grpc::ByteBuffer unread; !drained;) drained = !Read(unread);
    grpc::Status status;
    rpc->Finish(&status, this);
    Wait();
    finished = true;
    return status;
  }

  grpc::CompletionQueue queue;
  grpc::ClientContext context;
  std::unique_ptr<grpc::GenericClientAsyncReaderWriter> rpc;
  bool drained = false;
  bool finished = false;
};

Call::Call(Connection& connection, Timeout timeout)
    : connection_(connection), stream_(std::make_unique<Stream>()) {
  if (timeout) stream_->context.set_deadline(std::chrono::system_clock::now() + *timeout);
  if (!connection.token_.empty()) {
    stream_->context.AddMetadata("authorization", "Bearer " + connection.token_);
  }
}

Call::~Call() {
  if (stream_->rpc != nullptr && !stream_->finished) {
    stream_->context.TryCancel();
    stream_->Finish();
  }
  stream_->queue.Shutdown();
  stream_->Wait();
}

absl::Status Call::Write(const Message& request) {
  const size_t bytes = request.ByteSizeLong();
  if (bytes > kMaxMessageBytes) {
    return Invalid("a ", request.GetDescriptor()->name(), " of ", bytes,
                   " bytes is past the limit of 64 MiB");
  }
  bool sound = true;
  if (stream_->rpc == nullptr) {
    stream_->rpc = grpc::GenericStub(connection_.channel_)
                       .PrepareCall(&stream_->context, MethodTaking(*request.GetDescriptor()),
                                    &stream_->queue);
    stream_->rpc->StartCall(stream_.get());
    sound = stream_->Wait();
  }
  if (sound) {
    const grpc::Slice slice(bytes);
    request.SerializeWithCachedSizesToArray(const_cast<uint8_t*>(slice.begin()));
    stream_->rpc->Write(grpc::ByteBuffer(&slice, 1), stream_.get());
    if (stream_->Wait()) return absl::OkStatus();
  }
  MILSERVE_RETURN_IF_ERROR(Finish());
  return EndedEarly();
}

// A failure here shows in the next Read.
void Call::EndWrites() {
  stream_->rpc->WritesDone(stream_.get());
  stream_->Wait();
}

absl::StatusOr<bool> Call::Read(Message& response) {
  grpc::ByteBuffer buffer;
  if (!stream_->Read(buffer)) {
    stream_->drained = true;
    MILSERVE_RETURN_IF_ERROR(Finish());
    return false;
  }
  connection_.reached_ = true;
  grpc::Slice slice;
  if (buffer.DumpToSingleSlice(&slice).ok() &&
      response.ParseFromArray(slice.begin(), static_cast<int>(slice.size()))) {
    return true;
  }
  return absl::InternalError("the server's answer cannot be parsed");
}

absl::Status Call::Expect(Message& response) {
  MILSERVE_ASSIGN_OR_RETURN(const bool answered, Read(response));
  return answered ? absl::OkStatus() : EndedEarly();
}

absl::Status Call::Conclude(Message& response) {
  EndWrites();
  MILSERVE_RETURN_IF_ERROR(Expect(response));
  return Finish();
}

absl::Status Call::Finish() {
  const grpc::Status status = stream_->Finish();
  return connection_.Explain(
      {static_cast<absl::StatusCode>(status.error_code()), status.error_message()});
}

}  // namespace milserve::client
