#ifndef MILSERVE_CORE_LEARNERS_PROTOTYPES_LEARNER_H_
#define MILSERVE_CORE_LEARNERS_PROTOTYPES_LEARNER_H_

#include <span>

#include "core/learners/learner.h"
#include "core/learners/prototypes/member.h"
#include "core/learners/prototypes/starts.h"

namespace milserve {

// What JC2MIL and MIS-Boost share: each fold's points begin at a start, are learned on the working
// set or on the search's suspects, and get their head from all instances.
class PointLearner : public Learner {
 public:
  // `directed` is as in ProblemShape.
  PointLearner(bool optional, bool directed) : optional_(optional), directed_(directed) {}

  Traits traits() const final;
  Forecast Foresee(const FitSize& size) const final;
  absl::Status Prepare(Workspace& space, const Syllabus& syllabus, Progress progress) const final;
  absl::StatusOr<Trial> Validate(const Workspace& space, const Syllabus& syllabus,
                                 Progress progress) const final;
  absl::StatusOr<Member> FitWhole(const Workspace& space, const Syllabus& syllabus, size_t output,
                                  Progress progress) const final;

  virtual StartPlan start() const = 0;
  // The most points that a member of its making has.
  virtual size_t points() const = 0;
  // Seconds of one call of Fit.
  virtual double Work(const FitSize& size) const = 0;

  virtual absl::StatusOr<PointMemberPtr> Fit(const ScaledBags& bags, const Objective& objective,
                                             const Matrix& start, Progress progress) const = 0;
  // Keeps the points of a member that was fitted on a working set, and fits its head again on
  // what the whole bags give.
  virtual absl::StatusOr<PointMemberPtr> Refit(const PointMember& member,
                                               std::span<const Pooled> bags,
                                               const Objective& objective,
                                               Progress progress) const = 0;

 private:
  struct Lesson {
    size_t fold;
    size_t output;
    PointMemberPtr member = {};
  };

  // `bags` are the training bags of the lesson's fold.
  absl::Status Learn(const Workspace& space, const Syllabus& syllabus, const ScaledBags& bags,
                     Lesson& lesson, Progress progress) const;
  absl::Status LearnOnSuspects(const Workspace& space, const Syllabus& syllabus, Lesson& lesson,
                               Progress progress) const;
  absl::Status RefitHeads(const Workspace& space, const Syllabus& syllabus,
                          std::span<Lesson> lessons, Progress progress) const;

  bool optional_;
  bool directed_;
};

}  // namespace milserve

#endif  // MILSERVE_CORE_LEARNERS_PROTOTYPES_LEARNER_H_
