#include "client/readers/limits.h"

#include "core/base/status.h"
#include "core/base/text.h"

namespace milserve::client {

absl::Status CheckShape(uint64_t rows, uint64_t features) {
  if (rows > kMaxBagRows) {
    return Invalid("a bag of ", rows, " rows is past the limit of ", kMaxBagRows);
  }
  if (features > kMaxFeatures) {
    return Invalid(features, " features are past the limit of ", kMaxFeatures);
  }
  if (rows > 0 && features == 0) return Invalid("there are no features");
  return absl::OkStatus();
}

absl::Status CheckText(absl::string_view what, absl::string_view text) {
  if (text.size() > kMaxTextBytes) {
    return Invalid("the ", what, " ", Quote(text), " is past the limit of ", kMaxTextBytes,
                   " bytes");
  }
  if (!IsUtf8(text)) {
    return Invalid("the ", what, " ", Quote(text), " is not UTF-8; save the file as UTF-8");
  }
  return absl::OkStatus();
}

absl::Status TooManyBags() {
  return Invalid("there are more bags than the limit of ", kMaxBags,
                 "; split the data, or check --bag-column");
}

absl::Status TooManyValues() {
  return Invalid("it holds more than the limit of ", kMaxValuesInMemory,
                 " values; save one .npy or .h5 file for each bag, which are not held in memory");
}

}  // namespace milserve::client
