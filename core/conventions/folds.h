// What the cells of a column of folds mean.
#ifndef MILSERVE_CORE_CONVENTIONS_FOLDS_H_
#define MILSERVE_CORE_CONVENTIONS_FOLDS_H_

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "core/conventions/column.h"

namespace milserve {

enum class SplitPart { kTrain, kValidation, kTest };

// The part that a cell or a column's name stands for, such as "Valid", "is_test" or "train_ids".
std::optional<SplitPart> SplitPartOf(absl::string_view word);

struct FoldCells {
  // For each bag, the fold that tests it, in one spelling; empty if none does.
  std::vector<std::string> folds;
  // The bags that were marked val, and are trained on.
  BagIndexes validation;
};

// The cells name folds, where a blank or -1 is none. Or they are the parts of one split, of which
// only test is tested. An error if it is unclear which.
absl::StatusOr<FoldCells> ReadFoldCells(const TextColumn& column);

// Says what becomes of so many bags that are marked val.
std::string DescribeValidationBags(size_t count);

}  // namespace milserve

#endif  // MILSERVE_CORE_CONVENTIONS_FOLDS_H_
