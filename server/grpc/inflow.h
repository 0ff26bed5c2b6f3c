#ifndef MILSERVE_SERVER_GRPC_INFLOW_H_
#define MILSERVE_SERVER_GRPC_INFLOW_H_

#include <atomic>
#include <chrono>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>

namespace milserve::server {

// How large the messages are that are still arriving. gRPC tells a size only once it has buffered
// the whole message, which is too late to refuse a flood, so this asks the kernel how much each TCP
// connection has received. Thread-safe.
class Inflow {
 public:
  class Meter;

  // A message of which so many bytes have come is taken to be like the large ones before it, but no
  // more than eight times what has come. 0 if they are few.
  size_t GuessSize(size_t arrived) const;
  void NoteLargeMessage(size_t bytes) {
    usual_bytes_ = std::max(bytes, (3 * usual_bytes_ + bytes) / 4);
  }

 private:
  struct Connection {
    size_t meters = 0;
    std::optional<uint64_t> received = {};
    // What a meter would show that had been there from the start.
    uint64_t share = 0;
  };
  // By the peer's host and port.
  using Connections = std::map<std::string, Connection>;

  void Measure(Connections::value_type& connection);
  // -1 if it is not found.
  int FindSocket(const std::string& peer);

  std::atomic<size_t> usual_bytes_ = 0;
  std::mutex mutex_;
  Connections connections_;
  std::map<std::string, int> sockets_;
  std::chrono::steady_clock::time_point next_scan_;
};

// Counts one call's bytes from now on. The meters of one connection share its bytes equally. It
// stays at 0 on a Unix socket.
class Inflow::Meter {
 public:
  // `peer` is as gRPC writes it.
  Meter(Inflow& inflow, const std::string& peer);
  ~Meter();
  Meter(const Meter&) = delete;
  Meter& operator=(const Meter&) = delete;

  size_t Bytes() const;

 private:
  Inflow& inflow_;
  Connections::iterator connection_;
  uint64_t start_;
};

}  // namespace milserve::server

#endif  // MILSERVE_SERVER_GRPC_INFLOW_H_
