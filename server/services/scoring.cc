#include "server/services/scoring.h"

namespace milserve::server {

absl::StatusOr<ModelHandle> FindModel(Backend& backend, Call& call, const v1::ModelRef& ref) {
  if (call.may_wait()) return backend.registry.Get(ref, [&] { return call.Check(); });
  if (ModelHandle loaded = backend.registry.GetLoaded(ref)) return loaded;
  return call.Defer();
}

absl::Status Score(Backend& backend, Call& call, const Model& model, size_t rows,
                   absl::FunctionRef<absl::Status()> work) {
  // About 100 microseconds, a few times what a change of thread costs.
  constexpr size_t kQuickMultiplications = 4 << 20;
  const auto if_wanted = [&] {
    MILSERVE_RETURN_IF_ERROR(call.Check());
    return work();
  };
  if (call.may_wait()) return backend.prediction_pool.Run(if_wanted);
  if (rows * model.work_per_row() > kQuickMultiplications) return call.Defer();
  const std::optional<absl::Status> status = backend.prediction_pool.TryRun(if_wanted);
  return status ? *status : call.Defer();
}

}  // namespace milserve::server
