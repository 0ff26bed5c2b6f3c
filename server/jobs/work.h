// Running one task of a job.
#ifndef MILSERVE_SERVER_JOBS_WORK_H_
#define MILSERVE_SERVER_JOBS_WORK_H_

#include <memory>
#include <mutex>
#include <string>

#include "core/base/progress.h"
#include "server/store/store.h"

namespace milserve::server {

// Thread-safe.
class TaskRunner {
 public:
  explicit TaskRunner(const Store& store) : store_(store) {}

  // Changes nothing that users can see: TaskQueue::Finish does that.
  absl::StatusOr<TaskOutcome> Run(const TaskInput& given, int64_t part, Progress progress);

 private:
  // The job's bags with their traits known. Only its first task here reads the features for that.
  absl::StatusOr<DataSet> ScreenOncePerJob(const TaskInput& input, const StoredDataset& stored,
                                           const DataSet& unscreened, Progress progress);

  const Store& store_;
  std::mutex mutex_;
  std::string screened_job_;
  std::shared_ptr<const BagTraits> traits_;
};

}  // namespace milserve::server

#endif  // MILSERVE_SERVER_JOBS_WORK_H_
