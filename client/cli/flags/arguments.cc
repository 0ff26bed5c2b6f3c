#include "client/cli/flags/arguments.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <iostream>
#include <memory>
#include <span>

#include "client/cli/commands/commands.h"
#include "client/cli/flags/flags.h"
#include "client/cli/flags/grammar.h"
#include "client/cli/flags/settings.h"
#include "client/cli/local/local.h"
#include "client/cli/print/console.h"
#include "client/readers/marks/read_marks.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/base/version.h"
#include "core/intake/intake.h"

namespace milserve::client {
namespace {

// Leaves out which flags exclude which; the error says so when it matters.
class PlainHelp final : public CLI::Formatter {
 public:
  PlainHelp() { column_width(32); }

  std::string make_option_opts(const CLI::Option* option) const override {
    const std::string value = option->get_type_size() > 0 ? " " + option->get_type_name() : "";
    return option->get_envname().empty() ? value : value + " ($" + option->get_envname() + ")";
  }
};

int RefuseUsage(absl::string_view fault, const CLI::App& app, bool as_json) {
  std::string command = "milserve";
  for (const CLI::App* at = &app; !at->get_subcommands().empty();) {
    at = at->get_subcommands().front();
    command += " " + at->get_name();
  }
  PrintError(Invalid(Printable(fault), "\nRun `", command, " --help` for usage."), as_json);
  return kExitUsage;
}

// For a line that could not be parsed.
bool AsksForJson(std::span<char*> words) {
  return std::ranges::count(words, absl::string_view("--json"),
                            [](char* word) { return absl::string_view(word); }) > 0;
}

}  // namespace

std::optional<int> ParseArguments(int argc, char** argv, Arguments& arguments) {
  CLI::App app("Trains and serves multiple-instance models.", "milserve");
  app.formatter(std::make_shared<PlainHelp>());
  app.fallthrough()->require_subcommand(1);
  app.set_version_flag("--version", std::string("milserve ") + Version());
  app.footer("Every command takes --json, and the options that name the server.");
  app.add_flag("--json", arguments.json, "Print one JSON object");
  AddConnectionFlags(app, arguments);
  DeclareCommands(app, arguments);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& success) {
    return app.exit(success);
  } catch (const CLI::ParseError& error) {
    if (argc == 1) std::cerr << app.help();
    // A misspelt word explains whatever seems to be missing.
    const std::vector<std::string> unknown = app.remaining(/*recurse=*/true);
    return RefuseUsage(unknown.empty() ? error.what() : "not understood: " + QuotedList(unknown),
                       app, AsksForJson(std::span(argv, argc)));
  }
  const absl::StatusOr<v1::TrainingSettings> settings = ParseSettings(arguments.settings);
  if (!settings.ok()) return RefuseUsage(settings.status().message(), app, arguments.json);
  absl::Status fault = ChooseIntake(*settings, {}).status();
  if (arguments.evidence.populations()) arguments.evidence.set_keep_heat_maps(true);
  if (arguments.command == Evaluate && !arguments.target.empty() &&
      !arguments.evidence.keep_heat_maps())
    fault.Update(Invalid("--target requires --heat-maps"));
  fault.Update(SettleLocal(arguments));
  if (!fault.ok()) return RefuseUsage(fault.message(), app, arguments.json);
  arguments.read.keep_coords = arguments.evidence.keep_heat_maps() || settings->neighbours() > 0 ||
                               HoldsOutlines(arguments.marks);
  arguments.read.impute = settings->missing() == v1::MISSING_IMPUTE;
  arguments.read.has_transform = !settings->transform().empty();
  arguments.read.keep.assign(settings->keep_features().begin(), settings->keep_features().end());
  return std::nullopt;
}

}  // namespace milserve::client
