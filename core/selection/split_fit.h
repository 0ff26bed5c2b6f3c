// Fitting many candidates on one split, sharing what they can share.
#ifndef MILSERVE_CORE_SELECTION_SPLIT_FIT_H_
#define MILSERVE_CORE_SELECTION_SPLIT_FIT_H_

#include <memory>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "core/bags/data_set.h"
#include "core/selection/candidate.h"
#include "core/selection/classes.h"

namespace milserve {

struct Problem {
  const DataSet& data;
  const Classes& classes;
  // Whether a class and the rest weigh the same, however many bags they have.
  bool balanced;
};

// What a candidate made of bags that it was not trained on.
struct HeldOutScores {
  // [stage][bag]; one stage unless the learner searches them.
  std::vector<std::vector<double>> stages;
  // The score of each bag's best instance, less the mean over its fold.
  std::vector<double> peaks;
};

struct FittedMember {
  std::shared_ptr<const Preprocessor> preprocessor;
  MemberPtr member;
  HeldOutScores held_out = {};
};

// Learns everything from the `train` bags, and only scores the `held_out` ones. The result
// has the shape of `table`.
absl::StatusOr<std::vector<std::vector<FittedMember>>> FitSplit(const Problem& problem,
                                                                const CandidateTable& table,
                                                                std::span<const uint32_t> train,
                                                                std::span<const uint32_t> held_out,
                                                                Random random, Progress progress);

// [score][candidate].
using OutOfFold = std::vector<std::vector<HeldOutScores>>;

// Runs FitSplit for each fold. `fold_of` and the result follow the order of `bags`.
absl::StatusOr<OutOfFold> CrossValidate(const Problem& problem,
                                        const std::vector<Candidate>& candidates,
                                        std::span<const uint32_t> bags,
                                        std::span<const uint32_t> fold_of, Random random,
                                        Progress progress);

}  // namespace milserve

#endif  // MILSERVE_CORE_SELECTION_SPLIT_FIT_H_
