#ifndef MILSERVE_CLIENT_CLI_FLAGS_GRAMMAR_H_
#define MILSERVE_CLIENT_CLI_FLAGS_GRAMMAR_H_

#include <CLI/App.hpp>

#include "client/cli/flags/arguments.h"

namespace milserve::client {

// Declares the commands and their flags. Parsing then fills `arguments`.
void DeclareCommands(CLI::App& app, Arguments& arguments);

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_CLI_FLAGS_GRAMMAR_H_
