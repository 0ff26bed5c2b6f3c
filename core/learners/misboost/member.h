#ifndef MILSERVE_CORE_LEARNERS_MISBOOST_MEMBER_H_
#define MILSERVE_CORE_LEARNERS_MISBOOST_MEMBER_H_

#include <vector>

#include "absl/status/statusor.h"
#include "core/learners/prototypes/member.h"

namespace milserve::misboost {

// A base classifier: tanh((beta0 + beta1 * distance) / 2).
struct Vote {
  double beta0 = 0;
  double beta1 = 0;

  double At(double distance) const;
  // Its limit far from the prototype.
  double Far() const;
};

// One vote for each prototype, on its distance to the bag's nearest instance. Their sum
// estimates half the log-odds, so the score is twice that.
class MisBoostMember final : public PointMember {
 public:
  static absl::StatusOr<PointMemberPtr> Load(const v1::MemberData& data, Matrix prototypes);
  MisBoostMember(Matrix prototypes, std::vector<Vote> votes);

  float sharpness() const override { return 0; }
  double base() const override;
  void Terms(const Pooled& bag, double* terms) const override;
  void AddInstanceScores(Rows distances, size_t first, float weight, float* out) const override;
  std::vector<double> StageScores(const Pooled& bag) const override;

 private:
  void SaveHead(v1::MemberData& out) const override;

  std::vector<Vote> votes_;
  Floats padded_beta0_;
  Floats padded_beta1_;
};

}  // namespace milserve::misboost

#endif  // MILSERVE_CORE_LEARNERS_MISBOOST_MEMBER_H_
