#ifndef MILSERVE_CORE_LEARNERS_PROTOTYPES_MEMBER_H_
#define MILSERVE_CORE_LEARNERS_PROTOTYPES_MEMBER_H_

#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include "core/learners/scorer.h"

namespace milserve {

// What a whole bag looks like from a member's points. Each array has an entry for each point.
struct Pooled {
  // The least squared distance to an instance.
  const float* nearest;
  // The sum of exp(-sharpness * (squared distance - nearest)) over the instances.
  const float* mass;
  size_t rows;
};

// Learned points, and a head that turns their pooled distances into a score. A bag's
// score is base() plus one term for each point. Immutable.
class PointMember {
 public:
  virtual ~PointMember() = default;

  const Matrix& points() const { return points_; }
  // Decides how a term is shared among instances; with 0 it goes to the nearest.
  virtual float sharpness() const = 0;
  virtual double base() const = 0;
  virtual void Terms(const Pooled& bag, double* terms) const = 0;

  // Adds `weight` times the score that each instance would get as a bag of one. Its
  // squared distances start at column `first`.
  virtual void AddInstanceScores(Rows distances, size_t first, float weight, float* out) const = 0;

  // The scores of the shorter members that training passed through, then this one's.
  virtual std::vector<double> StageScores(const Pooled& bag) const { return {Score(bag)}; }
  // Whether the MILES rule, which labels instances, is defined for this kind of member.
  virtual bool labels_instances() const { return false; }

  double Score(const Pooled& bag) const;
  Member Save() const;

 protected:
  explicit PointMember(Matrix points) : points_(std::move(points)) {}

 private:
  virtual void SaveHead(v1::MemberData& out) const = 0;

  Matrix points_;
};

using PointMemberPtr = std::shared_ptr<const PointMember>;

}  // namespace milserve

#endif  // MILSERVE_CORE_LEARNERS_PROTOTYPES_MEMBER_H_
