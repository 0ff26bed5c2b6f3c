#ifndef MILSERVE_CORE_JC2MIL_CONCEPT_LOSS_H_
#define MILSERVE_CORE_JC2MIL_CONCEPT_LOSS_H_

#include <vector>

#include "absl/status/statusor.h"
#include "core/base/progress.h"
#include "core/jc2mil/member.h"
#include "core/kernels/point_set.h"
#include "core/member/scaled_bags.h"

namespace milserve::jc2mil {

// The log-loss of the training bags as a function of the concepts. For one thread;
// `bags` and `labels` must outlive it.
class ConceptLoss {
 public:
  ConceptLoss(const ScaledBags& bags, const BinaryLabels& labels, Similarity similarity,
              size_t concepts, Progress progress = {});

  // The loss under `head`, with its gradient by the concepts.
  absl::StatusOr<double> Evaluate(const Matrix& concepts, const LinearHead& head, Matrix& gradient);

  // phi[bag][concept], valid until the next call of either method.
  absl::StatusOr<Rows> Embed(const Matrix& concepts);

 private:
  // Fills the block's rows of phi_, and returns each instance's share of them.
  MutableRows EmbedBlock(const BagBlock& block, const PointSet& concepts);

  const ScaledBags& bags_;
  const BinaryLabels& labels_;
  Similarity similarity_;
  Progress progress_;
  // The concepts that phi_ belongs to.
  Matrix embedded_;
  Matrix phi_;
  Matrix pulled_rows_;
  Floats shares_;
  std::vector<float> residuals_;
  std::vector<uint32_t> chosen_;
};

}  // namespace milserve::jc2mil

#endif  // MILSERVE_CORE_JC2MIL_CONCEPT_LOSS_H_
