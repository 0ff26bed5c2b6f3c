#include "core/learners/adam.h"

#include <cmath>

namespace milserve {

void Adam::Step(std::span<const Matrix> gradient, float scale, double rate,
                std::span<Matrix> parameters) {
  constexpr float kPenalty = 1e-4F;
  const float memory = memory_;
  ++steps_;
  const auto length = static_cast<float>(rate * std::sqrt(1 - std::pow(memory, steps_)) /
                                         (1 - std::pow(0.9, steps_)));
  for (size_t part = 0; part < parameters.size(); ++part) {
    const size_t size = parameters[part].rows() * parameters[part].view().stride();
    float* const values = parameters[part].Row(0);
    float* const means = means_[part].Row(0);
    float* const squares = squares_[part].Row(0);
    const float* const given = gradient[part].Row(0);
    for (size_t i = 0; i < size; ++i) {
      // Adding and taking away a small number turns a far smaller one into 0, before it can
      // become denormal.
      const float slope = scale * given[i] + kPenalty * values[i] + 1e-9F - 1e-9F;
      means[i] = 0.9F * means[i] + 0.1F * slope + 1e-9F - 1e-9F;
      squares[i] = memory * squares[i] + (1 - memory) * slope * slope;
      values[i] -= length * means[i] / (std::sqrt(squares[i]) + 1e-8F);
    }
  }
}

}  // namespace milserve
