#include "core/learners/jc2mil/member.h"

#include <cmath>

#include "core/base/numbers.h"
#include "core/base/status.h"
#include "core/kernels/pooling.h"

namespace milserve::jc2mil {

double Similarity::OfBag(const Pooled& bag, size_t point) const {
  const float log_mean = std::log(bag.mass[point] / static_cast<float>(bag.rows));
  const auto exponent = static_cast<float>(log_mean / power - gamma / 2 * bag.nearest[point]);
  return exponent > -40 ? std::exp(exponent) : 0;
}

absl::StatusOr<PointMemberPtr> Jc2milMember::Load(const v1::MemberData& data, Matrix concepts) {
  const v1::Jc2milHead& head = data.jc2mil();
  if (static_cast<size_t>(head.weights_size()) != concepts.rows()) {
    return Invalid("a JC2MIL member has ", head.weights_size(), " weights for ", concepts.rows(),
                   " concepts");
  }
  if (!(head.gamma() >= 1e-37 && head.gamma() <= 1e20 && head.power() >= 1 &&
        head.power() <= 1000 && std::abs(head.bias()) <= kMaxCoefficient &&
        AllWithin(head.weights(), kMaxCoefficient))) {
    return Invalid("a JC2MIL member holds a number that is out of range");
  }
  return std::make_shared<Jc2milMember>(
      std::move(concepts), Similarity{head.gamma(), head.power()},
      LinearHead{{head.weights().begin(), head.weights().end()}, head.bias()});
}

Jc2milMember::Jc2milMember(Matrix concepts, Similarity similarity, LinearHead head)
    : PointMember(std::move(concepts)),
      similarity_(similarity),
      head_(std::move(head)),
      padded_weights_(PaddedCopy(head_.weights)) {}

void Jc2milMember::Terms(const Pooled& bag, double* terms) const {
  for (size_t k = 0; k < head_.weights.size(); ++k) {
    terms[k] = head_.weights[k] * similarity_.OfBag(bag, k);
  }
}

void Jc2milMember::AddInstanceScores(Rows distances, size_t first, float weight, float* out) const {
  AddGaussians(distances, first, head_.weights.size(), similarity_.gamma / 2,
               padded_weights_.data(), weight, out);
  for (size_t row = 0; row < distances.rows; ++row) out[row] += weight * head_.bias;
}

void Jc2milMember::SaveHead(v1::MemberData& out) const {
  v1::Jc2milHead& head = *out.mutable_jc2mil();
  head.set_gamma(similarity_.gamma);
  head.set_power(similarity_.power);
  head.mutable_weights()->Add(head_.weights.begin(), head_.weights.end());
  head.set_bias(head_.bias);
}

}  // namespace milserve::jc2mil
