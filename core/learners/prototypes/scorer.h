#ifndef MILSERVE_CORE_LEARNERS_PROTOTYPES_SCORER_H_
#define MILSERVE_CORE_LEARNERS_PROTOTYPES_SCORER_H_

#include <vector>

#include "core/kernels/point_set.h"
#include "core/kernels/pooling.h"
#include "core/learners/prototypes/member.h"
#include "core/preprocess/preprocessor.h"

namespace milserve {

// Scores members of JC2MIL and MIS-Boost. Their points stand side by side, so one table of
// squared distances serves them all.
class PointScorer final : public Scorer {
 public:
  PointScorer(const Preprocessor& preprocessor, std::vector<PointMemberPtr> members);

  Pooled View(const ScorerState& state, size_t rows, size_t member) const;

  size_t columns() const override { return offsets_.back(); }
  size_t work_per_row() const override { return columns() * (Padded(width_) + kPoolingWork); }
  void Project(const Rows& rows, const float* norms, const MutableRows& table,
               absl::string_view upcoming) const override;
  ScorerState Start() const override;
  void Add(const Tile& tile, ScorerState& state) const override;
  void Merge(ScorerState& state, const ScorerState& later) const override;
  std::vector<double> Scores(const ScorerState& state, size_t rows) const override;
  void AddInstanceScores(const Tile& tile, size_t member, float weight, float* out) const override;
  Explainer Explain(const ScorerState& state, size_t rows, std::span<const Role> roles,
                    Evidence& evidence) const override;
  bool LabelsInstances(size_t member) const override;
  std::vector<double> StageScores(const ScorerState& state, size_t rows,
                                  size_t member) const override;

 private:
  void FindMatches(Rows distances, size_t first_row, Rows pool, size_t member, size_t first_match,
                   Evidence& evidence) const;

  std::vector<PointMemberPtr> members_;
  size_t width_;
  // The column of each member's first point, and the end of the last.
  std::vector<size_t> offsets_ = {0};
  PointSet points_;
  Floats sharpness_;
};

}  // namespace milserve

#endif  // MILSERVE_CORE_LEARNERS_PROTOTYPES_SCORER_H_
