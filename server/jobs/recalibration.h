// A recalibration reads its bags as a test of the model would, and ends as a training does.
#ifndef MILSERVE_SERVER_JOBS_RECALIBRATION_H_
#define MILSERVE_SERVER_JOBS_RECALIBRATION_H_

#include "server/jobs/plan.h"

namespace milserve::server {

// The test of the version that the request starts from. InvalidArgument if it has settings.
absl::StatusOr<v1::CreateJobRequest> AsTest(const v1::CreateJobRequest& request);
// Its job, but with the model that it starts from in the place of the one that it makes.
v1::Job AsTest(v1::Job job);

// Turns the plan of that test into the recalibration's.
absl::Status PlanRecalibration(const Store& store, const v1::TrainWork& work, const Model& origin,
                               const DataSet& data, v1::Job& job);

// `data` is screened.
absl::StatusOr<TaskOutcome> RunRecalibration(const Store& store, const TaskInput& input,
                                             const DataSet& data, Progress progress);

}  // namespace milserve::server

#endif  // MILSERVE_SERVER_JOBS_RECALIBRATION_H_
