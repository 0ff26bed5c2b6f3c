#ifndef MILSERVE_CORE_LEARNERS_ADAM_H_
#define MILSERVE_CORE_LEARNERS_ADAM_H_

#include <span>
#include <vector>

#include "core/kernels/matrix.h"

namespace milserve {

// Kingma and Ba's method, with a small penalty on the squared weights.
class Adam {
 public:
  // `zeros` has the shape of the parameters. `memory` is what each step keeps of the gradients'
  // mean square.
  Adam(std::span<const Matrix> zeros, float memory)
      : means_(zeros.begin(), zeros.end()), squares_(means_), memory_(memory) {}

  // The gradient counts `scale` times.
  void Step(std::span<const Matrix> gradient, float scale, double rate,
            std::span<Matrix> parameters);

 private:
  std::vector<Matrix> means_;
  std::vector<Matrix> squares_;
  float memory_;
  double steps_ = 0;
};

}  // namespace milserve

#endif  // MILSERVE_CORE_LEARNERS_ADAM_H_
