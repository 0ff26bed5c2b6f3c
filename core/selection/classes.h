#ifndef MILSERVE_CORE_SELECTION_CLASSES_H_
#define MILSERVE_CORE_SELECTION_CLASSES_H_

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/bags/data_set.h"
#include "core/model/model.h"

namespace milserve {

// The classes of a data set. With two, the second is the positive one.
struct Classes {
  // Sorted by name, but for the positive class: `positive` if it is given, else the one
  // named 1, true, yes or positive, else the rarer one.
  static absl::StatusOr<Classes> Find(const DataSet& data, const std::string& positive = {});
  // Those of a trained model. InvalidArgument if a bag has another label.
  static absl::StatusOr<Classes> OfModel(const DataSet& data, const Model& model);

  // One score tells two classes apart; more need one each.
  size_t scores() const { return names.size() == 2 ? 1 : names.size(); }
  // For each of `bags`, whether it is of the class that the score stands for.
  std::vector<uint8_t> Targets(size_t score, std::span<const uint32_t> bags) const;
  std::vector<size_t> Count(std::span<const uint32_t> bags) const;

  std::vector<std::string> names;
  // For each bag of the data set, an index into `names`.
  std::vector<uint32_t> of_bag = {};
};

}  // namespace milserve

#endif  // MILSERVE_CORE_SELECTION_CLASSES_H_
