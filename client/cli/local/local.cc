#include "client/cli/local/local.h"

#include <algorithm>
#include <array>
#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "client/cli/commands/commands.h"
#include "client/cli/commands/inputs.h"
#include "client/cli/commands/outputs.h"
#include "client/cli/local/private_server.h"
#include "client/cli/print/console.h"
#include "client/cpp/client.h"
#include "client/cpp/files.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace milserve::client {
namespace {

// The name that a file's model has on the private server.
std::string NameOfModelFile(const std::filesystem::path& file) {
  std::string name = "file-" + file.stem().string().substr(0, 100);
  std::ranges::replace_if(name, [](char c) { return !absl::ascii_isalnum(c) && c != '_'; }, '-');
  return name;
}

bool HasModelFiles(const Arguments& arguments) {
  return !arguments.model_file.empty() || !arguments.second_model_file.empty();
}

// Of the version that serves.
absl::StatusOr<v1::ModelId> ExportToFile(const Client& client, const std::string& name,
                                         const std::string& path) {
  MILSERVE_ASSIGN_OR_RETURN(const v1::ModelRef model, ParseModelRef(name));
  MILSERVE_ASSIGN_OR_RETURN(const v1::ExportModelResponse file, client.ExportModel(model));
  MILSERVE_RETURN_IF_ERROR(WriteOutput(path, [&](std::ostream& out) { out << file.chunk(); }));
  return file.model();
}

absl::Status RecalibrateIntoFile(const Client& client, Arguments arguments) {
  const std::string path = std::exchange(arguments.output, "");
  arguments.no_promote = false;
  MILSERVE_RETURN_IF_ERROR(Recalibrate(client, arguments));
  MILSERVE_ASSIGN_OR_RETURN(const v1::ModelId made,
                            ExportToFile(client, NameOfModelFile(arguments.model_file), path));
  MILSERVE_ASSIGN_OR_RETURN(const v1::ModelRef version,
                            ParseModelRef(absl::StrCat(made.name(), ":", made.version())));
  return client.DeleteModel(version).status();
}

absl::Status TrainIntoFile(const Client& client, Arguments arguments) {
  arguments.name = NameOfModelFile(arguments.model_file);
  arguments.no_promote = false;
  arguments.replace = true;
  MILSERVE_RETURN_IF_ERROR(Train(client, arguments));
  return ExportToFile(client, arguments.name, arguments.model_file).status();
}

// Each file's model is in the store only while the command runs.
absl::Status RunOnModelFiles(const Client& client, Arguments arguments) {
  std::vector<v1::ModelRef> added;
  const auto add = [&](const std::string& file, std::string& name) {
    if (file.empty()) return absl::OkStatus();
    MILSERVE_ASSIGN_OR_RETURN(const std::string bytes, ReadFile(file, kMaxModelBytes));
    const absl::StatusOr<v1::ModelVersion> version =
        client.ImportModel(NameOfModelFile(file), bytes, /*no_promote=*/false, /*replace=*/true,
                           DescribeFiles({file}));
    MILSERVE_RETURN_IF_ERROR(Within(version.status(), Printable(file)));
    name = absl::StrCat(version->id().name(), ":", version->id().version());
    MILSERVE_ASSIGN_OR_RETURN(added.emplace_back(), ParseModelRef(name));
    return absl::OkStatus();
  };
  absl::Status status = add(arguments.model_file, arguments.name);
  if (status.ok()) status = add(arguments.second_model_file, arguments.second_name);
  if (status.ok())
    status = arguments.command == Recalibrate ? RecalibrateIntoFile(client, arguments)
                                              : arguments.command(client, arguments);
  for (const v1::ModelRef& model : added) status.Update(client.DeleteModel(model).status());
  return status;
}

}  // namespace

absl::Status SettleLocal(Arguments& arguments) {
  const bool of_file = arguments.local && absl::StrContains(arguments.name, '/');
  if (arguments.command == Recalibrate && of_file == arguments.output.empty()) {
    return Invalid(of_file ? "give --output, the file for the recalibrated model"
                           : "--output is for a model file; `models export` saves a version");
  }
  if (!arguments.local) return absl::OkStatus();
  if (arguments.detach)
    return Invalid("--local stops its server with the command; leave out --detach");
  if (absl::StrContains(arguments.name, '/')) arguments.model_file = arguments.name;
  if (absl::StrContains(arguments.second_name, '/'))
    arguments.second_model_file = arguments.second_name;
  if (!HasModelFiles(arguments)) return absl::OkStatus();
  constexpr std::array kTakeFiles = {Train,     Evaluate,    Predict,    Localize,
                                     ShowModel, ExportModel, DiffModels, Recalibrate};
  if (std::ranges::count(kTakeFiles, arguments.command) == 0) {
    return Invalid("this command takes no model file; add the file to a store with ",
                   "`milserve --local --store DIR models import NAME FILE`");
  }
  return absl::OkStatus();
}

absl::Status RunLocally(const Arguments& arguments) {
  if (arguments.command == Train && arguments.store.empty() && arguments.model_file.empty()) {
    Warn(std::array{"the model will not be kept; add --store DIR, or name a file such as ./" +
                    arguments.name + ".milserve"});
  }
  return WithPrivateServer(arguments.store, [&](const std::string& address) -> absl::Status {
    Arguments local = arguments;
    // Nothing would restart this server, so there is little to wait for.
    local.connect = {.address = address, .retry_for = std::chrono::seconds(5)};
    MILSERVE_ASSIGN_OR_RETURN(const Client client, Client::Connect(local.connect));
    if (!HasModelFiles(local)) return local.command(client, local);
    return local.command == Train ? TrainIntoFile(client, local) : RunOnModelFiles(client, local);
  });
}

}  // namespace milserve::client
