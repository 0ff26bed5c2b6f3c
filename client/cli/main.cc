#include <csignal>
#include <cstdlib>
#include <iostream>
#include <new>
#include <optional>

#include "client/cli/commands/outputs.h"
#include "client/cli/flags/arguments.h"
#include "client/cli/local/local.h"
#include "client/cli/print/answer_output.h"
#include "client/cli/print/console.h"
#include "client/cpp/client.h"
#include "core/base/status.h"

namespace milserve::client {
namespace {

// While it is blocked, a closed pipe only fails the writes to it. Threads inherit that.
void MaskClosedPipe(int how) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGPIPE);
  pthread_sigmask(how, &signals, nullptr);
}

absl::Status RunCommand(const Arguments& arguments) {
  if (arguments.offline_command != nullptr) return arguments.offline_command(arguments);
  if (arguments.local) return RunLocally(arguments);
  MILSERVE_ASSIGN_OR_RETURN(const Client client, Client::Connect(arguments.connect));
  return arguments.command(client, arguments);
}

absl::Status Run(const Arguments& arguments) try {
  // A file past the size limit is then an error like a full disk.
  (void)std::signal(SIGXFSZ, SIG_IGN);
  MaskClosedPipe(SIG_BLOCK);
  absl::Status status = CheckOutputs(arguments);
  if (status.ok()) status = RunCommand(arguments);
  // The files are written, so `| head` may now end the command quietly, as it ends any other.
  const bool answered = status.ok() || IsOfSomeBags(status);
  if (answered) MaskClosedPipe(SIG_UNBLOCK);
  if (!std::cout.flush() && answered) return absl::DataLossError("cannot write to standard output");
  return status;
} catch (const std::bad_alloc&) {
  return absl::ResourceExhaustedError("out of memory");
}

}  // namespace
}  // namespace milserve::client

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  namespace client = milserve::client;
  std::ios::sync_with_stdio(false);
  // matio opens MATLAB 7.3 files through HDF5, whose locks can refuse a readable file on NFS.
  setenv("HDF5_USE_FILE_LOCKING", "FALSE", /*replace=*/1);  // NOLINT(concurrency-mt-unsafe)
  client::Arguments arguments;
  if (const std::optional<int> exit = client::ParseArguments(argc, argv, arguments)) return *exit;
  const absl::Status status = client::Run(arguments);
  if (status.ok()) return 0;
  client::PrintError(status, arguments.json);
  return client::IsOfSomeBags(status) ? client::kExitSomeBagsFailed : client::kExitFailure;
}
