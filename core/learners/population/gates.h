#ifndef MILSERVE_CORE_LEARNERS_POPULATION_GATES_H_
#define MILSERVE_CORE_LEARNERS_POPULATION_GATES_H_

#include <span>

#include "core/kernels/point_set.h"
#include "core/learners/workspace.h"
#include "milserve/v1/model.pb.h"

namespace milserve::population {

// What gates are drawn on: u = direction . instance + square_weight * |instance|^2. Immutable.
class Axes {
 public:
  Axes() = default;
  Axes(const Matrix& directions, std::vector<float> square_weights)
      : directions_(directions.view()), square_weights_(std::move(square_weights)) {}

  size_t size() const { return square_weights_.size(); }
  float square_weight(size_t axis) const { return square_weights_[axis]; }
  // out[row][axis] = u.
  void Project(const Rows& rows, const float* norms, const MutableRows& out) const;

 private:
  PointSet directions_;
  std::vector<float> square_weights_;
};

// Gates that were drawn without the outcome, with their shares in some bags. The axes lead to both
// ends of each feature, and into and towards clusters of two grains. Each has kLevels gates, of
// which the first selects about 30% of all instances, and each further one half as many. Immutable.
class GateTable {
 public:
  static constexpr size_t kLevels = 9;
  static size_t CountAxes(size_t features, size_t clusters);

  // `floor` is added to each share before its logarithm is taken.
  static absl::StatusOr<GateTable> Create(const Workspace& space, std::span<const uint32_t> bags,
                                          size_t clusters, double floor, Progress progress);

  size_t axes() const { return axes_.size(); }
  // [bag][gate]. A gate that selects nothing of its own is constant.
  const Matrix& log_shares() const { return log_shares_; }
  size_t Column(size_t axis, size_t level) const { return level * Padded(axes()) + axis; }
  // Adds the gate to a member, without its weight.
  v1::PopulationHead::Gate& Save(size_t axis, size_t level, v1::MemberData& member) const;

 private:
  GateTable() = default;
  void PlaceLevels(const Matrix& sample);

  Matrix directions_;
  Axes axes_;
  // [level][axis], with one more level at which the last gate is full.
  Matrix lows_;
  Matrix gains_;
  Matrix log_shares_;
};

}  // namespace milserve::population

#endif  // MILSERVE_CORE_LEARNERS_POPULATION_GATES_H_
