#include <csignal>
#include <exception>
#include <iostream>

#include "server/app/node.h"
#include "server/runtime/heap.h"
#include "server/runtime/log.h"
#include "server/runtime/machine.h"

namespace milserve::server {
namespace {

Level ToLevel(const std::string& name) {
  if (name == "debug") return Level::kDebug;
  if (name == "warning") return Level::kWarning;
  return name == "error" ? Level::kError : Level::kInfo;
}

int Main(const Options& options) {
  KeepFreedMemory();
  RaiseOpenFileLimit();
  // A closed pipe or a file size limit then fails one write, not the process.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  // Every thread inherits this, so only sigwait sees them.
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGHUP);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);

  StartLog(ToLevel(options.log_level));
  const absl::Status status = RunNode(options, [&] {
    int received = 0;
    sigwait(&signals, &received);
    return received == SIGHUP ? Order::kReload : Order::kStop;
  });
  if (!status.ok()) Log(Level::kError, "cannot start", {{"error", std::string(status.message())}});
  StopLog();
  return status.ok() ? 0 : 1;
}

}  // namespace
}  // namespace milserve::server

int main(int argc, char** argv) try {
  const auto parsed = milserve::server::ParseOptions(argc, argv);
  if (const int* exit_status = std::get_if<int>(&parsed)) return *exit_status;
  return milserve::server::Main(*std::get_if<milserve::server::Options>(&parsed));
} catch (const std::exception& error) {
  std::cerr << "milserved: " << error.what() << "\n";
  return 1;
}
