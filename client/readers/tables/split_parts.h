// The words train, val and test, in their usual spellings.
#ifndef MILSERVE_CLIENT_READERS_TABLES_SPLIT_PARTS_H_
#define MILSERVE_CLIENT_READERS_TABLES_SPLIT_PARTS_H_

#include <optional>

#include "absl/strings/string_view.h"

namespace milserve::client {

enum class SplitPart { kTrain, kValidation, kTest };

// The part that a cell or a column's name stands for, such as "Valid", "is_test" or "train_ids".
std::optional<SplitPart> SplitPartOf(absl::string_view word);

// Whether a cell such as "train_1" or "external" is more likely a side of a split than a fold.
bool HintsAtASplit(absl::string_view text);

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_READERS_TABLES_SPLIT_PARTS_H_
