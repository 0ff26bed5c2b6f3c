// The handlers of each service. They validate, call and convert; server/dispatch does the rest.
#ifndef MILSERVE_SERVER_SERVICES_SERVICES_H_
#define MILSERVE_SERVER_SERVICES_SERVICES_H_

#include <atomic>
#include <cstdint>
#include <functional>

#include "core/base/parallel.h"
#include "server/dispatch/call.h"
#include "server/jobs/plan.h"
#include "server/registry/registry.h"
#include "server/services/scheduler.h"

namespace milserve::server {

struct ScoredBag {
  const ServedModel& served;
  size_t rows;
  // False if it lies far from the training data, or has a feature out of range.
  bool familiar;
  // Null if it was refused for that.
  const Prediction* answer;
};

// What the handlers work with. Must outlive them.
struct Backend {
  // FailedPrecondition if the server has none.
  absl::StatusOr<const Store*> RequireStore() const;
  // What health reports.
  bool Serving() const { return !draining && !scheduler.stalled(); }

  // May be null.
  const Store* store;
  Registry& registry;
  ThreadPool& prediction_pool;
  Scheduler& scheduler;
  TrainingCapacity capacity;
  int64_t max_open_jobs;
  uint64_t max_dataset_bytes;
  std::function<void()> on_new_job;
  // May be empty.
  std::function<void(const ScoredBag&)> observe_bag = {};
  // Set when the server is told to stop; and when it then takes no more calls.
  std::atomic<bool> draining = false;
  std::atomic<bool> closed = false;
};

// A unary handler that needs the store. `handle(store, request)` returns a StatusOr.
template <typename Request, typename Handler>
std::function<absl::Status(Call&)> OnStore(const Backend& backend, const Handler& handle) {
  return Unary<Request>(
      [&backend, handle](Call&,
                         const Request& request) -> decltype(handle(*backend.store, request)) {
        MILSERVE_ASSIGN_OR_RETURN(const Store* store, backend.RequireStore());
        return handle(*store, request);
      });
}

void AddPrediction(Backend& backend, Methods& methods);
void AddInference(Backend& backend, Methods& methods);
// Its calls about the server itself, which every node answers.
void AddInferenceProbes(Backend& backend, Methods& methods);
void AddTraining(Backend& backend, Methods& methods);
// A part of AddTraining.
void AddEvaluations(Backend& backend, Methods& methods);
void AddDatasets(Backend& backend, Methods& methods);
void AddModels(Backend& backend, Methods& methods);
void AddHealth(Backend& backend, Methods& methods);
// Describes the services that were added before it.
void AddReflection(Methods& methods);

// The packages and names of the services in `methods`.
std::vector<std::string> ServiceNames(const Methods& methods);

}  // namespace milserve::server

#endif  // MILSERVE_SERVER_SERVICES_SERVICES_H_
