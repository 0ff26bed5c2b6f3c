#ifndef MILSERVE_CORE_LEARNERS_JC2MIL_MEMBER_H_
#define MILSERVE_CORE_LEARNERS_JC2MIL_MEMBER_H_

#include "absl/status/statusor.h"
#include "core/learners/prototypes/member.h"
#include "core/outcome/linear_fit.h"

namespace milserve::jc2mil {

// The similarity of an instance to a concept is p = exp(-gamma / 2 * squared distance).
// A bag's is the generalized mean phi = (mean of p^power)^(1 / power).
struct Similarity {
  double gamma;
  double power;

  double OfBag(const Pooled& bag, size_t point) const;
};

// A logistic regression on a bag's similarity to each concept.
class Jc2milMember final : public PointMember {
 public:
  static absl::StatusOr<PointMemberPtr> Load(const v1::MemberData& data, Matrix concepts);
  Jc2milMember(Matrix concepts, Similarity similarity, LinearHead head);

  const Similarity& similarity() const { return similarity_; }

  float sharpness() const override { return similarity_.gamma * similarity_.power / 2; }
  double base() const override { return head_.bias; }
  void Terms(const Pooled& bag, double* terms) const override;
  void AddInstanceScores(Rows distances, size_t first, float weight, float* out) const override;
  bool labels_instances() const override { return true; }

 private:
  void SaveHead(v1::MemberData& out) const override;

  Similarity similarity_;
  LinearHead head_;
  Floats padded_weights_;
};

}  // namespace milserve::jc2mil

#endif  // MILSERVE_CORE_LEARNERS_JC2MIL_MEMBER_H_
