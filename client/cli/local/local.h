// --local: a command on a private server.
#ifndef MILSERVE_CLIENT_CLI_LOCAL_LOCAL_H_
#define MILSERVE_CLIENT_CLI_LOCAL_LOCAL_H_

#include "absl/status/status.h"
#include "client/cli/flags/arguments.h"

namespace milserve::client {

// Settles what --local means for the other arguments. An error is one of usage.
absl::Status SettleLocal(Arguments& arguments);

absl::Status RunLocally(const Arguments& arguments);

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_CLI_LOCAL_LOCAL_H_
