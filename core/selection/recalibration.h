// Fitting a trained model's answers to a few labelled bags of another site.
#ifndef MILSERVE_CORE_SELECTION_RECALIBRATION_H_
#define MILSERVE_CORE_SELECTION_RECALIBRATION_H_

#include <span>

#include "absl/status/statusor.h"
#include "core/bags/data_set.h"
#include "core/base/progress.h"
#include "core/outcome/targets.h"
#include "milserve/v1/model.pb.h"

namespace milserve {

// InvalidArgument unless these bags have every class of the model, or else an outcome that varies.
absl::Status CheckCanRecalibrate(const DataSet& data, const Targets& targets,
                                 std::span<const uint32_t> bags);

// The model with its members as they are, and with all that follows from their scores fitted to
// bags that it has not seen. Each stays as it was as far as the bags show no difference. `targets`
// are in the model's terms. The card's `recalibration` lacks the origin.
absl::StatusOr<v1::ModelData> Recalibrate(v1::ModelData model, const DataSet& data,
                                          const Targets& targets, std::span<const uint32_t> bags,
                                          Progress progress = {});

}  // namespace milserve

#endif  // MILSERVE_CORE_SELECTION_RECALIBRATION_H_
