#ifndef MILSERVE_CORE_OUTCOME_CLASSES_H_
#define MILSERVE_CORE_OUTCOME_CLASSES_H_

#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/bags/data_set.h"
#include "milserve/v1/model.pb.h"

namespace milserve {

// The classes of a data set. Spellings of one label are one class.
struct Classes {
  // Sorted by name, but for the positive one of two, which is the second: `positive` if it is
  // given, else the one that UsualPositive takes. How many bags each has plays no part.
  static absl::StatusOr<Classes> Find(const DataSet& data, const std::string& positive = {});
  // Those of a trained model. InvalidArgument if a bag has another label.
  static absl::StatusOr<Classes> OfModel(const DataSet& data, const v1::ModelSignature& model);

  std::vector<std::string> names = {};
  // For each bag of the data set, an index into `names`.
  std::vector<uint32_t> of_bag = {};
  // Two classes, and nothing said which is positive.
  bool arbitrary = false;
};

// The position of a class or label among those of a model, in any spelling. InvalidArgument,
// listing them, if it has none of that name.
absl::StatusOr<size_t> FindClass(const v1::ModelSignature& model, const std::string& name);

}  // namespace milserve

#endif  // MILSERVE_CORE_OUTCOME_CLASSES_H_
