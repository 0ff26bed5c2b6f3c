#ifndef MILSERVE_SERVER_HTTP_JSON_SIZE_H_
#define MILSERVE_SERVER_HTTP_JSON_SIZE_H_

#include <cstddef>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace milserve::server {

// No request nests half as deeply.
inline constexpr int kMaxJsonDepth = 32;

// About how many bytes protobuf needs to parse `text`, beyond the text itself. InvalidArgument if
// it nests too deeply, has too many fields, or has what protobuf would accept and misread.
absl::StatusOr<size_t> MeasureJson(absl::string_view text, size_t max_fields);

}  // namespace milserve::server

#endif  // MILSERVE_SERVER_HTTP_JSON_SIZE_H_
