#include "server/store/signature_change.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/base/spelling.h"

namespace milserve::server {
namespace {

std::string QuotedOrNone(const std::string& text) {
  return text.empty() ? "none" : absl::StrCat("'", text, "'");
}

}  // namespace

std::optional<std::string> SignatureChange(const v1::ModelSignature& before,
                                           const v1::ModelSignature& next) {
  if (next.features() != before.features())
    return absl::StrCat("takes ", next.features(), " features, not ", before.features());
  if (next.feature_names().empty() != before.feature_names().empty())
    return next.feature_names().empty() ? "has no names for its features" : "names its features";
  const auto [now, was] = std::ranges::mismatch(next.feature_names(), before.feature_names());
  if (now != next.feature_names().end()) {
    return absl::StrCat("takes '", *now, "' as feature ", now - next.feature_names().begin() + 1,
                        ", not '", *was, "'");
  }
  // To learn the name of an encoder that was unknown changes nothing.
  if (!before.encoder().empty() && TextKey(next.encoder()) != TextKey(before.encoder())) {
    return absl::StrCat("has as the encoder of its features ", QuotedOrNone(next.encoder()),
                        ", not '", before.encoder(), "'");
  }
  if (TextKey(next.bag_by()) != TextKey(before.bag_by())) {
    return absl::StrCat("has as its --bag-by (bag_by) ", QuotedOrNone(next.bag_by()), ", not ",
                        QuotedOrNone(before.bag_by()));
  }
  if (!std::ranges::equal(next.classes(), before.classes())) {
    return absl::StrCat("gives the classes '", absl::StrJoin(next.classes(), "', '"), "', not '",
                        absl::StrJoin(before.classes(), "', '"), "'");
  }
  return std::nullopt;
}

}  // namespace milserve::server
