#ifndef MILSERVE_CORE_BASE_LISTING_H_
#define MILSERVE_CORE_BASE_LISTING_H_

#include <algorithm>
#include <span>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace milserve {

// The first few of some texts, quoted, for a message.
inline std::string Listed(std::span<const std::string> texts, size_t most = 5) {
  const auto shown = texts.first(std::min(most, texts.size()));
  return absl::StrCat("'", absl::StrJoin(shown, "', '"), "'",
                      shown.size() < texts.size()
                          ? absl::StrCat(" and ", texts.size() - shown.size(), " more")
                          : "");
}

}  // namespace milserve

#endif  // MILSERVE_CORE_BASE_LISTING_H_
