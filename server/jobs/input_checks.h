// Whether features are of the kind that a model was trained on.
#ifndef MILSERVE_SERVER_JOBS_INPUT_CHECKS_H_
#define MILSERVE_SERVER_JOBS_INPUT_CHECKS_H_

#include "absl/status/status.h"
#include "core/bags/data_set.h"
#include "core/model/model.h"

namespace milserve::server {

// InvalidArgument unless the model can be tested on these bags. `by_position` is as in TestWork.
absl::Status CheckTestInput(const DataSet& data, const Model& model, bool by_position);

}  // namespace milserve::server

#endif  // MILSERVE_SERVER_JOBS_INPUT_CHECKS_H_
