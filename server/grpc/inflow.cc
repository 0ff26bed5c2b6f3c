#include "server/grpc/inflow.h"

#include <linux/tcp.h>
#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <array>
#include <filesystem>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"

namespace milserve::server {
namespace {

// "HOST:PORT" without brackets, or empty if it is not an internet address.
std::string PlainPeer(absl::string_view uri) {
  if (!absl::ConsumePrefix(&uri, "ipv4:") && !absl::ConsumePrefix(&uri, "ipv6:")) return "";
  return absl::StrReplaceAll(uri, {{"%5B", ""}, {"%5D", ""}, {"[", ""}, {"]", ""}});
}

std::string PeerOfSocket(int socket) {
  sockaddr_storage storage = {};
  auto* const address = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof storage;
  std::array<char, NI_MAXHOST> host = {};
  std::array<char, NI_MAXSERV> port = {};
  if (getpeername(socket, address, &size) != 0 || storage.ss_family == AF_UNIX ||
      getnameinfo(address, size, host.data(), host.size(), port.data(), port.size(),
                  NI_NUMERICHOST | NI_NUMERICSERV) != 0) {
    return "";
  }
  return absl::StrCat(absl::StripPrefix(host.data(), "::ffff:"), ":", port.data());
}

}  // namespace

size_t Inflow::GuessSize(size_t arrived) const {
  constexpr size_t kFew = 256 << 10;
  return arrived < kFew ? 0 : std::max(arrived, std::min(usual_bytes_.load(), 8 * arrived));
}

// gRPC does not tell a call's socket, so it is looked for among the open files, in at most a tenth
// of the time.
int Inflow::FindSocket(const std::string& peer) {
  const auto known = sockets_.find(peer);
  if (known != sockets_.end() && PeerOfSocket(known->second) == peer) return known->second;
  const auto began = std::chrono::steady_clock::now();
  if (began < next_scan_) return -1;
  sockets_.clear();
  std::error_code error;
  for (std::filesystem::directory_iterator file("/proc/self/fd", error), end; file != end;
       file.increment(error)) {
    if (int number = 0; absl::SimpleAtoi(file->path().filename().string(), &number))
      sockets_[PeerOfSocket(number)] = number;
  }
  next_scan_ =
      began + std::min<std::chrono::nanoseconds>(10 * (std::chrono::steady_clock::now() - began),
                                                 std::chrono::milliseconds(100));
  const auto found = sockets_.find(peer);
  return found == sockets_.end() ? -1 : found->second;
}

void Inflow::Measure(Connections::value_type& connection) {
  auto& [peer, state] = connection;
  tcp_info info = {};
  socklen_t size = sizeof info;
  if (peer.empty() || getsockopt(FindSocket(peer), IPPROTO_TCP, TCP_INFO, &info, &size) != 0)
    return;
  if (state.received && *state.received < info.tcpi_bytes_received)
    state.share += (info.tcpi_bytes_received - *state.received) / state.meters;
  state.received = info.tcpi_bytes_received;
}

Inflow::Meter::Meter(Inflow& inflow, const std::string& peer) : inflow_(inflow) {
  const std::lock_guard lock(inflow_.mutex_);
  connection_ = inflow_.connections_.try_emplace(PlainPeer(peer)).first;
  inflow_.Measure(*connection_);
  ++connection_->second.meters;
  start_ = connection_->second.share;
}

Inflow::Meter::~Meter() {
  const std::lock_guard lock(inflow_.mutex_);
  if (--connection_->second.meters == 0) inflow_.connections_.erase(connection_);
}

size_t Inflow::Meter::Bytes() const {
  const std::lock_guard lock(inflow_.mutex_);
  inflow_.Measure(*connection_);
  return connection_->second.share - start_;
}

}  // namespace milserve::server
