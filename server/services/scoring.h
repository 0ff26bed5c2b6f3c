// What the two prediction services share.
#ifndef MILSERVE_SERVER_SERVICES_SCORING_H_
#define MILSERVE_SERVER_SERVICES_SCORING_H_

#include "absl/functional/function_ref.h"
#include "server/services/services.h"

namespace milserve::server {

inline constexpr char kUnfamiliarWarning[] =
    "this bag lies far from all training data; check that its features come from the same encoder, "
    "in the same units";

// Defers the call if the model has to be loaded first.
absl::StatusOr<ModelHandle> FindModel(Backend& backend, Call& call, const v1::ModelRef& ref);

// Runs `work`, which scores `rows` instances, on one of the threads for predictions,
// unless the client has gone by then. Defers the call if it is not both small and next.
absl::Status Score(Backend& backend, Call& call, const Model& model, size_t rows,
                   absl::FunctionRef<absl::Status()> work);

}  // namespace milserve::server

#endif  // MILSERVE_SERVER_SERVICES_SCORING_H_
