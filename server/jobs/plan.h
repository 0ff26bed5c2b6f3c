// Checking a request for a job, and foreseeing what it takes.
#ifndef MILSERVE_SERVER_JOBS_PLAN_H_
#define MILSERVE_SERVER_JOBS_PLAN_H_

#include <cstdint>

#include "core/evaluation/plan.h"
#include "server/store/store.h"

namespace milserve::server {

// What a node that trains has.
struct TrainingCapacity {
  size_t threads = 1;
  int64_t memory = INT64_MAX;
};

// Finds all that can be wrong with a request without reading features. It must have work. A test
// job's model is fixed to a version here, and a new version's positive class to that of the one
// that serves. ResourceExhausted if the job fits neither `capacity` nor any running worker.
absl::StatusOr<JobPlan> PlanJob(const Store& store, const v1::CreateJobRequest& asked,
                                const v1::DatasetManifest& manifest,
                                const TrainingCapacity& capacity);

// Those of a request that learns, with what its plan settled.
v1::TrainingSettings SettingsOf(const v1::CreateJobRequest& request, const v1::Job& job);

// For a request to cross-validate or to test.
absl::StatusOr<EvaluationPlan> PlanEvaluation(const v1::CreateJobRequest& request,
                                              const DataSet& data, const Targets& targets);

}  // namespace milserve::server

#endif  // MILSERVE_SERVER_JOBS_PLAN_H_
