// The parts of HOST:PORT. Nothing here looks a name up.
#ifndef MILSERVE_SERVER_RUNTIME_ADDRESS_H_
#define MILSERVE_SERVER_RUNTIME_ADDRESS_H_

#include <string>

#include "absl/strings/string_view.h"

namespace milserve::server {

// The port is optional. An IPv6 address keeps its brackets.
std::string HostOf(absl::string_view address);

bool IsLoopbackHost(const std::string& host);
bool IsNumericHost(const std::string& host);

}  // namespace milserve::server

#endif  // MILSERVE_SERVER_RUNTIME_ADDRESS_H_
