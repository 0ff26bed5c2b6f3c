#ifndef MILSERVE_CORE_MEMBER_ALGORITHM_H_
#define MILSERVE_CORE_MEMBER_ALGORITHM_H_

#include <vector>

#include "absl/status/statusor.h"
#include "core/base/status.h"
#include "core/member/learner.h"
#include "milserve/v1/model.pb.h"

namespace milserve {

// All that the rest of milserve knows of an algorithm. core/model/algorithms.cc lists them.
struct Algorithm {
  v1::Algorithm id;
  v1::MemberData::HeadCase head;
  // InvalidArgument unless the head is well formed and fits the points.
  absl::StatusOr<MemberPtr> (*load)(const v1::MemberData& data, Matrix points);
  // Whether the user gave any of its settings.
  bool (*is_configured)(const v1::TrainingSettings& settings);
  // What the recipe of `settings` tries, most useful first, with given values held
  // fixed. InvalidArgument for a setting out of range.
  absl::StatusOr<std::vector<LearnerPtr>> (*learners)(const v1::TrainingSettings& settings);
};

// InvalidArgument if a setting is given and outside [least, most].
inline absl::Status CheckSetting(const char* name, bool given, double value, double least,
                                 double most) {
  if (!given || (value >= least && value <= most)) return absl::OkStatus();
  return Invalid("the setting ", name, " is ", value, "; use a value from ", least, " to ", most);
}

#define MILSERVE_CHECK_SETTING(settings, name, least, most) \
  MILSERVE_RETURN_IF_ERROR(                                 \
      CheckSetting(#name, (settings).has_##name(), (settings).name(), least, most))

// Drops each learner that has the same settings as an earlier one.
std::vector<LearnerPtr> Distinct(std::vector<LearnerPtr> learners);

}  // namespace milserve

#endif  // MILSERVE_CORE_MEMBER_ALGORITHM_H_
