#ifndef MILSERVE_SERVER_DISPATCH_CALLER_H_
#define MILSERVE_SERVER_DISPATCH_CALLER_H_

#include <algorithm>
#include <string>
#include <vector>

namespace milserve::server {

// What a method needs, and from kRead on what a token has. Each includes those before it, except
// that kPredict does not include kRead.
enum class Role { kAnyone, kDescribe, kRead, kPredict, kTrain, kAdmin };

// Whose token a call brought. The default is anyone's, on a server without tokens.
struct Caller {
  bool Has(Role needed) const {
    return role >= needed && !(role == Role::kPredict && needed == Role::kRead);
  }
  bool limited() const { return !prefixes.empty(); }
  bool MayUse(const std::string& model) const {
    return !limited() ||
           std::ranges::any_of(prefixes, [&](const auto& one) { return model.starts_with(one); });
  }

  std::string name = {};
  Role role = Role::kAdmin;
  // If there are any, it may use only the models whose names begin with one.
  std::vector<std::string> prefixes = {};
};

}  // namespace milserve::server

#endif  // MILSERVE_SERVER_DISPATCH_CALLER_H_
