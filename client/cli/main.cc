#include <iostream>
#include <new>
#include <optional>

#include "absl/strings/str_cat.h"
#include "client/cli/arguments.h"
#include "client/cli/console.h"
#include "client/cli/inputs.h"

namespace milserve::client {
namespace {

absl::Status Run(const Arguments& arguments) try {
  absl::Status status = CheckOutputs(arguments);
  if (status.ok()) status = arguments.command(arguments);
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
