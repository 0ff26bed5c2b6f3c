#ifndef MILSERVE_CORE_MEMBER_LEARNER_H_
#define MILSERVE_CORE_MEMBER_LEARNER_H_

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/progress.h"
#include "core/member/member.h"
#include "core/member/scaled_bags.h"
#include "core/member/starts.h"

namespace milserve {

// The size of what a learner is given.
struct FitSize {
  double bags = 0;
  double rows = 0;
  double columns = 0;
};

class Learner;
using LearnerPtr = std::shared_ptr<const Learner>;

// An algorithm with all its settings fixed. Immutable, and free of randomness.
class Learner {
 public:
  virtual ~Learner() = default;

  virtual std::string Describe() const = 0;
  virtual StartPlan start() const = 0;
  // The most points that a member of its making has.
  virtual size_t points() const = 0;
  // Counted work of one fit, in units of about a second on one current core.
  virtual double Work(const FitSize& size) const = 0;

  virtual absl::StatusOr<MemberPtr> Fit(const ScaledBags& bags, const BinaryLabels& labels,
                                        const Matrix& start, Progress progress) const = 0;

  // Keeps the points of a member that was fitted on a working set, and fits its head
  // again on what the whole bags give.
  virtual absl::StatusOr<MemberPtr> Refit(const Member& member, std::span<const Pooled> bags,
                                          const BinaryLabels& labels, Progress progress) const = 0;

  // Whether validation should choose among the member's StageScores.
  virtual bool searches_stages() const { return false; }
  // A learner that ends at the given stage, from 0. Only if searches_stages().
  virtual LearnerPtr StopAt(size_t /*stage*/) const { return nullptr; }
};

}  // namespace milserve

#endif  // MILSERVE_CORE_MEMBER_LEARNER_H_
