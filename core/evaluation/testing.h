// Testing a trained model on labelled bags.
#ifndef MILSERVE_CORE_EVALUATION_TESTING_H_
#define MILSERVE_CORE_EVALUATION_TESTING_H_

#include <span>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "core/base/progress.h"
#include "core/evaluation/folds.h"
#include "core/model/model.h"
#include "milserve/v1/evaluation.pb.h"

namespace milserve {

// Predicts the test bags of `split`, also with the simple models that this one holds. `targets`
// are in the model's terms. `instance_labels` is empty, or has for each bag of the data set either
// nothing or one byte for each row, 1 for a positive instance. InvalidArgument if a trained
// model is tested on times in another unit.
absl::StatusOr<v1::SplitResult> TestModel(const Model& model, const DataSet& data,
                                          const Targets& targets, const Split& split,
                                          std::span<const absl::string_view> instance_labels = {},
                                          Progress progress = {});

}  // namespace milserve

#endif  // MILSERVE_CORE_EVALUATION_TESTING_H_
