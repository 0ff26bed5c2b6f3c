#ifndef MILSERVE_CORE_LEARNERS_JC2MIL_CONCEPT_LOSS_H_
#define MILSERVE_CORE_LEARNERS_JC2MIL_CONCEPT_LOSS_H_

#include <vector>

#include "absl/status/statusor.h"
#include "core/base/progress.h"
#include "core/kernels/point_set.h"
#include "core/learners/jc2mil/member.h"
#include "core/learners/scaled_bags.h"

namespace milserve::jc2mil {

// The loss of the training bags as a function of the concepts. For one thread;
// `bags` and `objective` must outlive it.
class ConceptLoss {
 public:
  ConceptLoss(const ScaledBags& bags, const Objective& objective, Similarity similarity,
              size_t concepts, Progress progress = {});

  // The loss under `head`, with its gradient by the concepts.
  absl::StatusOr<double> Evaluate(const Matrix& concepts, const LinearHead& head, Matrix& gradient);

  // phi[bag][concept], valid until the next call of either method.
  absl::StatusOr<Rows> Embed(const Matrix& concepts);

 private:
  // Fills phi_ and shares_.
  absl::Status Forward(const Matrix& concepts);

  const ScaledBags& bags_;
  const Objective& objective_;
  Similarity similarity_;
  Progress progress_;
  // The concepts that phi_ belongs to.
  Matrix embedded_;
  Matrix phi_;
  Matrix pulled_rows_;
  // [row][concept]: each instance's share of its bag's phi.
  Matrix shares_;
  std::vector<double> scores_;
  std::vector<double> slopes_;
  std::vector<uint32_t> chosen_;
  Floats pulls_;
};

}  // namespace milserve::jc2mil

#endif  // MILSERVE_CORE_LEARNERS_JC2MIL_CONCEPT_LOSS_H_
