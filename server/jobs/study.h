// Applying the rules of core/conventions to a job.
#ifndef MILSERVE_SERVER_JOBS_STUDY_H_
#define MILSERVE_SERVER_JOBS_STUDY_H_

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/conventions/column.h"
#include "core/model/model.h"
#include "milserve/v1/training.pb.h"

namespace milserve::server {

StudyAnswers AnswersOf(const v1::StudyOptions& options);

// The stop, or else fills the job's `study` and adds to its warnings. `tested` is null unless the
// job tests a model. Reads no features.
absl::Status JudgeStudy(const v1::CreateJobRequest& request, const DataSet& uploaded,
                        const Model* tested, v1::Job& job);

// A job's request and bags as it works on them.
struct JobStudy {
  // With the folds in plain words, and features counted without the unused ones.
  v1::CreateJobRequest request;
  // With the groups of their ids, without unused features, and sampled if the settings say so.
  std::optional<DataSet> data;
  // For each bag; empty where it has none.
  std::vector<absl::string_view> instance_labels;
  // What those two view where it is not the store's, and how large that is or would be.
  std::vector<std::string> copies;
  size_t copied_bytes = 0;
};

// Follows what JudgeStudy wrote into `job`. `uploaded` and `instance_labels` must outlive the
// result. Bags without features give such bags, and then `instance_labels` is empty.
absl::StatusOr<JobStudy> ViewStudy(const v1::CreateJobRequest& request, const v1::Job& job,
                                   const DataSet& uploaded,
                                   std::span<const absl::string_view> instance_labels = {});

}  // namespace milserve::server

#endif  // MILSERVE_SERVER_JOBS_STUDY_H_
