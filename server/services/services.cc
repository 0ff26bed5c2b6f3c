#include "server/services/services.h"

#include <set>

namespace milserve::server {

absl::StatusOr<const Store*> Backend::RequireStore() const {
  if (store != nullptr) return store;
  return absl::FailedPreconditionError(
      "this server only serves model files; start it with --store to keep data, jobs and models");
}

std::vector<std::string> ServiceNames(const Methods& methods) {
  std::set<std::string> names;
  for (const Method& method : methods)
    names.insert(method.path.substr(1, method.path.rfind('/') - 1));
  return {names.begin(), names.end()};
}

}  // namespace milserve::server
