#include "core/learners/misboost/member.h"

#include <cmath>

#include "core/base/numbers.h"
#include "core/base/status.h"
#include "core/kernels/pooling.h"

namespace milserve::misboost {

// The same as tanh, for a third of the time.
double Vote::At(double distance) const {
  return 2 / (1 + std::exp(static_cast<float>(std::min(-beta0 - beta1 * distance, 80.0)))) - 1;
}

double Vote::Far() const { return beta1 == 0 ? At(0) : std::copysign(1.0, beta1); }

absl::StatusOr<PointMemberPtr> MisBoostMember::Load(const v1::MemberData& data, Matrix prototypes) {
  const v1::MisBoostHead& head = data.misboost();
  const auto count = static_cast<int>(prototypes.rows());
  if (head.beta0_size() != count || head.beta1_size() != count) {
    return Invalid("a MIS-Boost member does not have two betas for each of ", count, " prototypes");
  }
  if (!AllWithin(head.beta0(), kMaxCoefficient) || !AllWithin(head.beta1(), kMaxCoefficient)) {
    return Invalid("a MIS-Boost member holds a number that is out of range");
  }
  std::vector<Vote> votes;
  votes.reserve(count);
  for (int k = 0; k < count; ++k) votes.push_back({head.beta0(k), head.beta1(k)});
  return std::make_shared<MisBoostMember>(std::move(prototypes), std::move(votes));
}

MisBoostMember::MisBoostMember(Matrix prototypes, std::vector<Vote> votes)
    : PointMember(std::move(prototypes)),
      votes_(std::move(votes)),
      padded_beta0_(Padded(votes_.size())),
      padded_beta1_(padded_beta0_) {
  for (size_t k = 0; k < votes_.size(); ++k) {
    padded_beta0_[k] = votes_[k].beta0;
    padded_beta1_[k] = votes_[k].beta1;
  }
}

double MisBoostMember::base() const {
  double sum = 0;
  for (const Vote& vote : votes_) sum += vote.Far();
  return 2 * sum;
}

void MisBoostMember::Terms(const Pooled& bag, double* terms) const {
  for (size_t k = 0; k < votes_.size(); ++k) {
    terms[k] = 2 * (votes_[k].At(std::sqrt(bag.nearest[k])) - votes_[k].Far());
  }
}

void MisBoostMember::AddInstanceScores(Rows distances, size_t first, float weight,
                                       float* out) const {
  AddVotes(distances, first, votes_.size(), padded_beta0_.data(), padded_beta1_.data(), 2 * weight,
           out);
}

std::vector<double> MisBoostMember::StageScores(const Pooled& bag) const {
  std::vector<double> scores(votes_.size());
  double sum = 0;
  for (size_t k = 0; k < votes_.size(); ++k) {
    scores[k] = sum += 2 * votes_[k].At(std::sqrt(bag.nearest[k]));
  }
  return scores;
}

void MisBoostMember::SaveHead(v1::MemberData& out) const {
  for (const Vote& vote : votes_) {
    out.mutable_misboost()->add_beta0(vote.beta0);
    out.mutable_misboost()->add_beta1(vote.beta1);
  }
}

}  // namespace milserve::misboost
