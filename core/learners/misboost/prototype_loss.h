#ifndef MILSERVE_CORE_LEARNERS_MISBOOST_PROTOTYPE_LOSS_H_
#define MILSERVE_CORE_LEARNERS_MISBOOST_PROTOTYPE_LOSS_H_

#include <span>
#include <vector>

#include "core/learners/misboost/member.h"
#include "core/learners/scaled_bags.h"

namespace milserve::misboost {

// The weighted squared error of one vote as a function of its prototype, with a soft-min
// in place of each bag's least distance. For one thread; the arguments must outlive it.
class PrototypeLoss {
 public:
  // `signs` holds what the vote should be for each bag, from -1 to 1.
  PrototypeLoss(const ScaledBags& bags, std::span<const float> signs,
                std::span<const float> weights);

  // `prototype` and `gradient` have one row. `alpha` is the soft-min's sharpness.
  double Evaluate(const Matrix& prototype, Vote vote, float alpha, Matrix& gradient);

 private:
  void SoftMinima(const Matrix& prototype, float alpha);

  const ScaledBags& bags_;
  std::span<const float> signs_;
  std::span<const float> weights_;
  // For each row.
  Floats distances_;
  Floats closeness_;
  // For each bag.
  std::vector<float> mass_;
  std::vector<float> soft_;
  Floats votes_;
  // For each row that pulls on the prototype.
  std::vector<uint32_t> chosen_;
  std::vector<float> pulls_;
};

}  // namespace milserve::misboost

#endif  // MILSERVE_CORE_LEARNERS_MISBOOST_PROTOTYPE_LOSS_H_
