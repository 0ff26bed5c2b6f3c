#ifndef MILSERVE_CORE_MEMBER_MEMBER_H_
#define MILSERVE_CORE_MEMBER_MEMBER_H_

#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include "core/kernels/matrix.h"
#include "milserve/v1/model.pb.h"

namespace milserve {

inline constexpr size_t kMaxMemberPoints = 1'000;
// No weight, bias or beta in a model is further from zero, so scores stay finite.
inline constexpr double kMaxCoefficient = 1e12;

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
class Member {
 public:
  virtual ~Member() = default;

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
  // Fills the points and the head.
  void Save(v1::MemberData& out) const;

 protected:
  explicit Member(Matrix points) : points_(std::move(points)) {}

 private:
  virtual void SaveHead(v1::MemberData& out) const = 0;

  Matrix points_;
};

using MemberPtr = std::shared_ptr<const Member>;

}  // namespace milserve

#endif  // MILSERVE_CORE_MEMBER_MEMBER_H_
