#include <malloc.h>

#include <csignal>
#include <exception>
#include <iostream>

#include "server/app/node.h"
#include "server/runtime/log.h"

namespace milserve::server {
namespace {

Level ToLevel(const std::string& name) {
  if (name == "debug") return Level::kDebug;
  if (name == "warning") return Level::kWarning;
  return name == "error" ? Level::kError : Level::kInfo;
}

// NOLINTBEGIN(concurrency-mt-unsafe): no other thread runs yet.
void TuneAllocator() {
  // Fresh pages cost a large request more than scoring it does, so freed ones are kept.
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, 256 << 20);
  // One heap, so that what one thread frees another can use.
  mallopt(M_ARENA_MAX, 1);
}
// NOLINTEND(concurrency-mt-unsafe)

int Main(const Options& options) {
  TuneAllocator();
  // A closed pipe or a file size limit then fails one write, not the process.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  // Every thread inherits this, so only sigwait sees them.
  sigset_t stop_signals;
  sigemptyset(&stop_signals);
  sigaddset(&stop_signals, SIGTERM);
  sigaddset(&stop_signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &stop_signals, nullptr);

  StartLog(ToLevel(options.log_level));
  const absl::Status status = RunNode(options, [&] {
    int received = 0;
    sigwait(&stop_signals, &received);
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
