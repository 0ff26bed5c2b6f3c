#include <csignal>
#include <iostream>
#include <new>
#include <optional>

#include "absl/strings/str_cat.h"
#include "client/cli/arguments.h"
#include "client/cli/console.h"
#include "client/cli/local.h"
#include "client/cli/outputs.h"

namespace milserve::client {
namespace {

// While it is blocked, a closed pipe only fails the writes to it. Threads inherit that.
void MaskClosedPipe(int how) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGPIPE);
  pthread_sigmask(how, &signals, nullptr);
}

absl::Status Run(const Arguments& arguments) try {
  // A file past the size limit is then an error like a full disk.
  (void)std::signal(SIGXFSZ, SIG_IGN);
  MaskClosedPipe(SIG_BLOCK);
  absl::Status status = CheckOutputs(arguments);
  if (status.ok()) status = arguments.local ? RunLocally(arguments) : arguments.command(arguments);
  // The files are written, so `| head` may now end the command quietly, as it ends any other.
  if (status.ok()) MaskClosedPipe(SIG_UNBLOCK);
  if (!std::cout.flush()) status.Update(absl::DataLossError("cannot write to standard output"));
  return status;
} catch (const std::bad_alloc&) {
  return absl::ResourceExhaustedError("out of memory");
}

}  // namespace
}  // namespace milserve::client

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  namespace client = milserve::client;
  std::ios::sync_with_stdio(false);
  client::Arguments arguments;
  if (const std::optional<int> exit = client::ParseArguments(argc, argv, arguments)) return *exit;
  const absl::Status status = client::Run(arguments);
  if (status.ok()) return 0;
  client::Note(absl::StrCat("error: ", status.message()));
  return client::kExitFailure;
}
