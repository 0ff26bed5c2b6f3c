// Where a learner's points begin.
#ifndef MILSERVE_CORE_LEARNERS_PROTOTYPES_STARTS_H_
#define MILSERVE_CORE_LEARNERS_PROTOTYPES_STARTS_H_

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/progress.h"
#include "core/base/random.h"
#include "core/learners/scaled_bags.h"
#include "core/learners/syllabus.h"
#include "milserve/v1/settings.pb.h"

namespace milserve {

// As v1::Start. The last begins at the search's guesses, and learns on the instances that it ranks
// highest.
enum class Start { kKMeans, kDiscriminative, kSuspects };

const char* NameOf(Start start);
// The user's choice, if there is one.
Start StartOf(v1::Start given, Start usual);

struct StartPlan {
  // Centres of all instances, from the tightest of `restarts` k-means runs.
  size_t centres = 0;
  size_t restarts = 1;
  // Points among the instances that best tell the bags apart.
  size_t witnesses = 0;
  // Plans that differ only here get different random draws.
  uint64_t variant = 0;
  // Whether the witnesses are the search's guesses, and the centres those of their look-alikes.
  bool searched = false;
};

// Some instances that may be witnesses, with every bag's closeness to each. k-means misses rare
// witnesses; this finds them. One table serves all folds and outputs. Immutable.
class WitnessTable {
 public:
  // How many instances it tries among `rows` rows of `columns` features.
  static size_t CountTrials(double rows, double columns);

  static absl::StatusOr<WitnessTable> Create(const ScaledBags& bags, const Syllabus& syllabus,
                                             Random random, Progress progress);

  // Rows of the fold's training bags, ordered by how well closeness to them ranks those bags.
  std::vector<uint32_t> Rank(const Syllabus& syllabus, size_t fold, size_t output) const;

 private:
  struct Instance {
    uint32_t row;
    uint32_t bag;

    auto operator<=>(const Instance&) const = default;
  };

  WitnessTable() = default;

  std::vector<Instance> trials_;
  // The bags that judge them: all, or some thousands.
  std::vector<uint32_t> judges_;
  // [judge][trial]: the rank of the judge's distance to the trial, from -1/2 to 1/2.
  Matrix ranks_;
};

// `centres`, followed by up to `count` points that cover the best of `ranked`.
absl::StatusOr<Matrix> AddWitnesses(const Matrix& centres, const ScaledBags& bags,
                                    std::span<const uint32_t> ranked, size_t count, Random random);

}  // namespace milserve

#endif  // MILSERVE_CORE_LEARNERS_PROTOTYPES_STARTS_H_
