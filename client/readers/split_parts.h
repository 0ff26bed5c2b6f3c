// The words train, val and test, in their usual spellings.
#ifndef MILSERVE_CLIENT_READERS_SPLIT_PARTS_H_
#define MILSERVE_CLIENT_READERS_SPLIT_PARTS_H_

#include <optional>

#include "absl/strings/string_view.h"

namespace milserve::client {

enum class SplitPart { kTrain, kValidation, kTest };

// The part that a cell or a column's name stands for, such as "Valid", "is_test" or "train_ids".
std::optional<SplitPart> SplitPartOf(absl::string_view word);

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_READERS_SPLIT_PARTS_H_
