// Helpers for passing absl::Status up the stack.
#ifndef MILSERVE_CORE_BASE_STATUS_H_
#define MILSERVE_CORE_BASE_STATUS_H_

#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

// `target` and `name` are declarations, so they cannot stand in parentheses.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define MILSERVE_RETURN_IF_ERROR(...) \
  MILSERVE_RETURN_AS(MILSERVE_JOIN(status_, __COUNTER__), __VA_ARGS__)
#define MILSERVE_RETURN_AS(name, ...)                               \
  do {                                                              \
    if (absl::Status name = (__VA_ARGS__); !name.ok()) return name; \
  } while (false)
#define MILSERVE_ASSIGN_OR_RETURN(target, ...) \
  MILSERVE_ASSIGN_AS(MILSERVE_JOIN(result_, __COUNTER__), target, __VA_ARGS__)
#define MILSERVE_ASSIGN_AS(result, target, ...)        \
  auto result = (__VA_ARGS__);                         \
  if (!result.ok()) return std::move(result).status(); \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)
#define MILSERVE_JOIN(a, b) MILSERVE_JOIN_TOKENS(a, b)
#define MILSERVE_JOIN_TOKENS(a, b) a##b

namespace milserve {

// An InvalidArgument error whose message is the concatenation of `parts`.
template <typename... Parts>
absl::Status Invalid(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

// InvalidArgument if a setting is given and outside [least, most].
inline absl::Status CheckSetting(const char* name, bool given, double value, double least,
                                 double most) {
  if (!given || (value >= least && value <= most)) return absl::OkStatus();
  return Invalid("the setting ", name, " is ", value, "; use a value from ", least, " to ", most);
}
#define MILSERVE_CHECK_SETTING(settings, name, least, most) \
  MILSERVE_RETURN_IF_ERROR(                                 \
      CheckSetting(#name, (settings).has_##name(), (settings).name(), least, most))

// Puts "`where`: " before the message of an error. Passes OK through.
template <typename... Parts>
absl::Status Within(const absl::Status& status, const Parts&... where) {
  if (status.ok()) return status;
  return {status.code(), absl::StrCat(where..., ": ", status.message())};
}

}  // namespace milserve

#endif  // MILSERVE_CORE_BASE_STATUS_H_
