// What jobs do: checking a request, and running one task.
#ifndef MILSERVE_SERVER_JOBS_WORK_H_
#define MILSERVE_SERVER_JOBS_WORK_H_

#include <mutex>
#include <string>

#include "core/base/progress.h"
#include "server/store/store.h"

namespace milserve::server {

// What a node that trains has.
struct TrainingCapacity {
  size_t threads = 1;
  int64_t memory = INT64_MAX;

  // ResourceExhausted, with the estimate, if `bytes` do not fit.
  absl::Status CheckFits(int64_t bytes) const;
};

// Finds all that can be wrong with a request without reading features. It must have work. A test
// job's model is fixed to a version here.
absl::StatusOr<JobPlan> PlanJob(const Store& store, const v1::CreateJobRequest& request,
                                const v1::DatasetManifest& manifest,
                                const TrainingCapacity& capacity);

// Thread-safe.
class TaskRunner {
 public:
  explicit TaskRunner(const Store& store) : store_(store) {}

  // Changes nothing that users can see: TaskQueue::Finish does that.
  absl::StatusOr<TaskOutcome> Run(const TaskInput& input, int64_t part, Progress progress);

 private:
  absl::Status VerifyOncePerJob(const std::string& job_id, const StoredDataset& stored,
                                Progress progress);

  const Store& store_;
  std::mutex mutex_;
  std::string verified_job_;
};

}  // namespace milserve::server

#endif  // MILSERVE_SERVER_JOBS_WORK_H_
