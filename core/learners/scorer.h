// How any family of models scores a bag, and explains the score.
#ifndef MILSERVE_CORE_LEARNERS_SCORER_H_
#define MILSERVE_CORE_LEARNERS_SCORER_H_

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "absl/strings/string_view.h"
#include "core/kernels/matrix.h"
#include "milserve/v1/model.pb.h"

namespace milserve {

// No weight, bias or beta in a model is further from zero, so scores stay finite.
inline constexpr double kMaxCoefficient = 1e12;
inline constexpr size_t kMaxMemberPoints = 1'000;

// One fitted learner for one output, in the form that a model file holds.
struct Member {
  v1::MemberData data = {};
  // What `data.shared` stands for.
  std::vector<std::shared_ptr<const v1::SharedPart>> shared = {};
};

// A few preprocessed instances of one bag, with what Scorer::Project made of them.
struct Tile {
  Rows rows;
  // The rows' squared lengths.
  const float* norms;
  Rows table;
};

// What a Scorer has seen of a bag so far. Its size does not grow with the bag.
using ScorerState = Matrix;

enum class MilesLabel : uint8_t { kVoid, kPositive, kNegative };

// The instance nearest to one point of one member of the explained score.
struct Match {
  static constexpr uint32_t kNotFound = UINT32_MAX;

  uint32_t member;
  uint32_t point;
  // The first, if several are equally near.
  uint32_t instance;
  double distance;
  double contribution;
};

// What the scorers of a model together find out about one score of one bag.
struct Evidence {
  // With all contributions, it adds up to the score.
  double base = 0;
  std::vector<double> contributions = {};
  std::vector<Match> matches = {};
  // Empty unless the MILES rule applies. For each instance, whether it is nearest to any point,
  // and its share of the terms of those points.
  std::vector<MilesLabel> labels = {};
  std::vector<double> nearest_shares = {};
};

// A member of a Scorer, as part of the explained score.
struct Role {
  size_t member;
  // Its position among all members of that score.
  uint32_t position;
  double weight;
};

// Reduces bags to scores for some members that share a preprocessing and a pass over the bag.
// BagScan drives it, so streaming and threads are no concern of a family. What it makes of a row
// does not depend on the rest of the tile. Immutable.
class Scorer {
 public:
  // Adds the contributions of a tile that begins at the given row of the bag. Threads may call
  // it at once for different rows.
  using Explainer = std::function<void(const Tile& tile, size_t first_row)>;

  virtual ~Scorer() = default;

  // Of a tile's table.
  virtual size_t columns() const = 0;
  // Multiplications that each instance costs.
  virtual size_t work_per_row() const = 0;
  // Fills `table`. It may draw the bytes of `upcoming` into the cache meanwhile.
  virtual void Project(const Rows& rows, const float* norms, const MutableRows& table,
                       absl::string_view upcoming) const = 0;

  virtual ScorerState Start() const = 0;
  virtual void Add(const Tile& tile, ScorerState& state) const = 0;
  // `later` has seen the rows that follow those of `state`.
  virtual void Merge(ScorerState& state, const ScorerState& later) const = 0;
  // The score of each member, for a bag of `rows` instances.
  virtual std::vector<double> Scores(const ScorerState& state, size_t rows) const = 0;

  // Adds `weight` times the score that each instance would get from a member as a bag of one.
  virtual void AddInstanceScores(const Tile& tile, size_t member, float weight,
                                 float* out) const = 0;
  // Adds to `evidence` what does not depend on single instances, and returns the means to add the
  // rest. That refers to this, to `state` and to `evidence`.
  virtual Explainer Explain(const ScorerState& state, size_t rows, std::span<const Role> roles,
                            Evidence& evidence) const = 0;

  // Whether the MILES rule, which labels instances, is defined for a member.
  virtual bool LabelsInstances(size_t /*member*/) const { return false; }
  // The scores of the shorter members that training passed through, then the member's own.
  virtual std::vector<double> StageScores(const ScorerState& state, size_t rows,
                                          size_t member) const {
    return {Scores(state, rows)[member]};
  }
};

using ScorerPtr = std::shared_ptr<const Scorer>;

}  // namespace milserve

#endif  // MILSERVE_CORE_LEARNERS_SCORER_H_
