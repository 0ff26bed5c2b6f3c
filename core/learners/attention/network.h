#ifndef MILSERVE_CORE_LEARNERS_ATTENTION_NETWORK_H_
#define MILSERVE_CORE_LEARNERS_ATTENTION_NETWORK_H_

#include <array>
#include <span>

#include "absl/status/statusor.h"
#include "core/base/random.h"
#include "core/kernels/point_set.h"
#include "core/preprocess/preprocessor.h"
#include "milserve/v1/model.pb.h"

namespace milserve::attention {

// The parts of a v1::AttentionHead, in its order. Each vector is a matrix of one row.
enum Part : size_t {
  kEncoder,
  kEncoderBiases,
  kGate,
  kGateBiases,
  kAttend,
  kClassify,
  kBias,
  kParts
};
using Parameters = std::array<Matrix, kParts>;

Parameters ZeroParameters(size_t features, size_t hidden, size_t gates);
// Each uniform within 1 / sqrt(its inputs).
Parameters RandomParameters(size_t features, size_t hidden, size_t gates, Random& random);
void SaveParameters(const Parameters& parameters, v1::AttentionHead& out);
// For rows as the preprocessor applies them. InvalidArgument unless they are well formed.
absl::StatusOr<Parameters> LoadParameters(const v1::AttentionHead& data,
                                          const Preprocessor& preprocessor);

// What a network computed for some rows. The tables keep their room from call to call.
struct Activations {
  Floats hidden;
  Floats gates;
  // For each row.
  std::vector<float> logits;
  std::vector<float> values;
};

// Immutable.
class Network {
 public:
  explicit Network(Parameters parameters);

  const Parameters& parameters() const { return parameters_; }
  float bias() const { return *parameters_[kBias].Row(0); }

  // Drops each hidden unit with the chance `dropout`, for which it needs `random`.
  void Forward(Rows rows, Activations& out, float dropout = 0, Random* random = nullptr) const;
  // Adds to `gradient`, but for the bias, given the derivatives by each row's logit and value.
  // Spoils `pass`.
  void Backward(Rows rows, Activations& pass, std::span<const float> by_logit,
                std::span<const float> by_value, float dropout, Parameters& gradient) const;

 private:
  Parameters parameters_;
  PointSet encoder_;
  PointSet gate_;
};

}  // namespace milserve::attention

#endif  // MILSERVE_CORE_LEARNERS_ATTENTION_NETWORK_H_
