#include "client/cli/local/private_server.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <system_error>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "client/cli/local/private_folder.h"
#include "client/cpp/files.h"
#include "core/base/status.h"

namespace milserve::client {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxStartLogBytes = 65'536;

// The one beside this program, or else that on PATH.
std::string ServerProgram() {
  std::error_code ignored;
  const fs::path beside = fs::read_symlink("/proc/self/exe", ignored).replace_filename("milserved");
  return fs::exists(beside, ignored) ? beside : beside.filename();
}

struct ServerLaunch {
  std::string address() const { return "unix:" + sockets + "/socket"; }
  std::string log() const { return scratch + "/log"; }

  void RemoveFolders() const {
    for (const std::string& folder : {sockets, scratch}) RemovePrivateFolder(folder);
  }

  std::string store;
  std::string sockets = {};
  std::string scratch = {};
};

// Returns the process, or 0 after a failure.
pid_t SpawnServer(const ServerLaunch& launch) {
  std::array<std::string, 5> words = {
      ServerProgram(), "--listen", launch.address(), "--store",
      launch.store.empty() ? launch.scratch + "/store" : launch.store};
  std::array<char*, 6> command = {};
  for (size_t i = 0; i < words.size(); ++i) command[i] = words[i].data();
  // The variables of a deployed server would join this one to its database.
  std::vector<char*> variables;
  for (char** one = environ; *one != nullptr; ++one) {
    if (!absl::StartsWith(*one, "MILSERVED_")) variables.push_back(*one);
  }
  variables.push_back(nullptr);
  pid_t server = 0;
  const int error =
      posix_spawnp(&server, command[0], nullptr, nullptr, command.data(), variables.data());
  if (error == 0) return server;
  dprintf(STDERR_FILENO, "cannot run it (%s); put it beside milserve, or on PATH",
          std::generic_category().message(error).c_str());
  return 0;
}

// Runs in a process of its own, which cleans up however the command ends: `lifeline` then
// closes. Only the server keeps `output` open.
[[noreturn]] void Supervise(const ServerLaunch& launch, int lifeline, int output) {
  setsid();
  dup2(output, STDOUT_FILENO);
  close(output);
  dup2(open(launch.log().c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600), STDERR_FILENO);
  // A scheduler signals every process of a job, and this one must outlast the command. Unlike
  // SIG_IGN, a handler is not passed on to the server.
  for (const int signal : {SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGXCPU})
    (void)std::signal(signal, [](int) {});
  const pid_t server = SpawnServer(launch);
  close(STDOUT_FILENO);
  for (char byte = 0; read(lifeline, &byte, 1) < 0 && errno == EINTR;) {
  }
  if (server > 0) {
    kill(server, launch.store.empty() ? SIGKILL : SIGTERM);
    waitpid(server, nullptr, 0);
  }
  launch.RemoveFolders();
  _exit(0);
}

absl::Status AwaitListening(const ServerLaunch& launch, int output) {
  std::string line;
  for (char byte = 0; read(output, &byte, 1) == 1 && byte != '\n';) line += byte;
  if (line.starts_with("listening on ")) return absl::OkStatus();
  const std::string log = ReadFile(launch.log(), kMaxStartLogBytes).value_or("");
  return absl::UnavailableError(
      absl::StrCat("--local: milserved did not start: ", absl::StripAsciiWhitespace(log)));
}

}  // namespace

absl::Status WithPrivateServer(const std::string& store,
                               absl::FunctionRef<absl::Status(const std::string&)> use) {
  ServerLaunch launch{store};
  const absl::Cleanup remove = [&] { launch.RemoveFolders(); };
  std::error_code error;
  const fs::path temporary = fs::temp_directory_path(error);
  MILSERVE_ASSIGN_OR_RETURN(launch.scratch, MakePrivateFolder(error ? "/tmp" : temporary));
  // A socket's path must be short, and gRPC reads it as a URI.
  MILSERVE_ASSIGN_OR_RETURN(launch.sockets, MakePrivateFolder("/tmp"));

  std::array lifeline = {-1, -1};
  std::array output = {-1, -1};
  const bool piped = pipe2(lifeline.data(), O_CLOEXEC) == 0 && pipe2(output.data(), O_CLOEXEC) == 0;
  const pid_t supervisor = piped ? fork() : -1;
  if (supervisor < 0) return absl::ErrnoToStatus(errno, "--local: cannot start a process");
  if (supervisor == 0) {
    close(lifeline[1]);
    close(output[0]);
    Supervise(launch, lifeline[0], output[1]);
  }
  close(lifeline[0]);
  close(output[1]);
  const absl::Cleanup stop = [&] {
    close(lifeline[1]);
    waitpid(supervisor, nullptr, 0);
    close(output[0]);
  };
  MILSERVE_RETURN_IF_ERROR(AwaitListening(launch, output[0]));
  return use(launch.address());
}

}  // namespace milserve::client
