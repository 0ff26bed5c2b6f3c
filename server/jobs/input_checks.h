// Whether features are of the kind that a model was trained on.
#ifndef MILSERVE_SERVER_JOBS_INPUT_CHECKS_H_
#define MILSERVE_SERVER_JOBS_INPUT_CHECKS_H_

#include "absl/status/status.h"
#include "core/model/model.h"
#include "milserve/v1/datasets.pb.h"

namespace milserve::server {

// InvalidArgument unless the model can be tested on these bags. `by_position` is as in TestWork.
absl::Status CheckTestInput(const v1::DatasetManifest& manifest, const Model& model,
                            bool by_position);

}  // namespace milserve::server

#endif  // MILSERVE_SERVER_JOBS_INPUT_CHECKS_H_
