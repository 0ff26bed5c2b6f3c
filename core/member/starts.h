// Where a learner's points begin.
#ifndef MILSERVE_CORE_MEMBER_STARTS_H_
#define MILSERVE_CORE_MEMBER_STARTS_H_

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/progress.h"
#include "core/base/random.h"
#include "core/member/scaled_bags.h"

namespace milserve {

struct StartPlan {
  // Centres of all instances, from the tightest of `restarts` k-means runs.
  size_t centres = 0;
  size_t restarts = 1;
  // Points among the instances that best tell the bags apart.
  size_t witnesses = 0;
  // Plans that differ only here get different random draws.
  uint64_t variant = 0;

  bool operator==(const StartPlan&) const = default;
};

// How many instances RankWitnesses tries among `rows` rows of `columns` features.
size_t WitnessTrials(size_t rows, size_t columns);

// Rows of positive bags, ordered by how well closeness to them ranks the positive bags
// first. k-means misses rare witnesses; this finds them.
absl::StatusOr<std::vector<uint32_t>> RankWitnesses(const ScaledBags& bags,
                                                    const BinaryLabels& labels, Random random,
                                                    Progress progress = {});

// `centres`, followed by up to `count` points that cover the best of `ranked`.
absl::StatusOr<Matrix> AddWitnesses(const Matrix& centres, const ScaledBags& bags,
                                    std::span<const uint32_t> ranked, size_t count, Random random);

}  // namespace milserve

#endif  // MILSERVE_CORE_MEMBER_STARTS_H_
