// A milserved that only this user can reach, and that ends with this process.
#ifndef MILSERVE_CLIENT_CLI_LOCAL_PRIVATE_SERVER_H_
#define MILSERVE_CLIENT_CLI_LOCAL_PRIVATE_SERVER_H_

#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace milserve::client {

// Gives `use` the server's address. An empty `store` means a temporary one. Forks, so the process
// must have no other threads yet.
absl::Status WithPrivateServer(const std::string& store,
                               absl::FunctionRef<absl::Status(const std::string& address)> use);

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_CLI_LOCAL_PRIVATE_SERVER_H_
