#include "core/learners/summary/heads.h"

#include <map>
#include <numeric>

#include "core/bags/limits.h"
#include "core/base/numbers.h"
#include "core/base/status.h"

namespace milserve::summary {

absl::StatusOr<std::shared_ptr<const Heads::Trees>> Heads::LoadTrees(const v1::Forest& forest,
                                                                     size_t columns) {
  const size_t nodes = forest.skips_size();
  absl::Status misshapen = Invalid("a forest is misshapen");
  if (nodes == 0 || SpanOf(forest.columns()).size() != nodes ||
      SpanOf(forest.thresholds()).size() != nodes || !AllWithin(forest.columns(), columns - 1)) {
    return misshapen;
  }
  auto trees = std::make_shared<Trees>();
  trees->nodes.reserve(nodes);
  // The second children that are still to come. Each must follow the last leaf of the first.
  std::vector<size_t> awaited;
  bool after_leaf = true;
  for (uint32_t node = 0; node < nodes; ++node) {
    if (after_leaf && awaited.empty()) {
      trees->roots.push_back(node);
    } else if (after_leaf) {
      if (awaited.back() != node) return misshapen;
      awaited.pop_back();
    }
    const auto at = static_cast<int>(node);
    trees->nodes.push_back({forest.columns(at), forest.thresholds(at), forest.skips(at)});
    after_leaf = forest.skips(at) == 0;
    if (!after_leaf) awaited.push_back(size_t{node} + forest.skips(at));
  }
  if (!awaited.empty()) return misshapen;
  return trees;
}

absl::StatusOr<Heads> Heads::Load(const v1::Summary& summary,
                                  std::span<const Member* const> members) {
  Heads heads;
  heads.means_.assign(summary.means().begin(), summary.means().end());
  heads.deviations_.assign(summary.deviations().begin(), summary.deviations().end());
  const size_t columns = heads.means_.size();
  if (heads.deviations_.size() != columns || !AllWithin(heads.means_, 1e19) ||
      !AllWithin(heads.deviations_, 1e19)) {
    return Invalid("a summary is misshapen, or holds a number that is out of range");
  }
  std::map<const v1::SharedPart*, std::shared_ptr<const Trees>> forests;
  for (const Member* member : members) {
    const v1::SummaryHead& data = member->data.summary();
    const bool linear = member->shared.size() == 1;
    const auto& values = linear ? data.weights() : data.node_values();
    Head& head = heads.heads_.emplace_back(
        Head{data.first_column(), {values.begin(), values.end()}, nullptr});
    if (!linear) {
      std::shared_ptr<const Trees>& trees = forests[member->shared[1].get()];
      if (!trees) {
        MILSERVE_ASSIGN_OR_RETURN(trees, LoadTrees(member->shared[1]->forest(), columns));
      }
      head.trees = trees;
    }
    const bool fits = linear ? head.first_column + head.values.size() <= columns
                             : head.values.size() == head.trees->nodes.size();
    if (!fits || !AllWithin(values, kMaxMagnitude)) {
      return Invalid("a summary member is misshapen, or holds a number that is out of range");
    }
  }
  return heads;
}

std::vector<uint32_t> Heads::Leaves(const Trees& trees, const float* columns) {
  std::vector<uint32_t> nodes = trees.roots;
  // All trees descend a level at a time, so that their waits for memory overlap.
  std::vector<uint32_t> walking(nodes.size());
  std::iota(walking.begin(), walking.end(), 0);
  while (!walking.empty()) {
    size_t still = 0;
    for (const uint32_t tree : walking) {
      const uint32_t step = trees.nodes[nodes[tree]].Step(columns);
      nodes[tree] += step;
      walking[still] = tree;
      still += step > 0;
    }
    walking.resize(still);
  }
  return nodes;
}

double Heads::MeanAt(const Head& head, std::span<const uint32_t> nodes) {
  double sum = 0;
  for (const uint32_t node : nodes) sum += head.values[node];
  return sum / nodes.size();
}

double Heads::Score(size_t head, const float* columns) const {
  const Head& own = heads_[head];
  if (own.trees) return MeanAt(own, Leaves(*own.trees, columns));
  double sum = 0;
  for (size_t i = 0, column = own.first_column; i < own.values.size(); ++i, ++column) {
    sum += static_cast<double>(own.values[i]) * (columns[column] - means_[column]);
  }
  return sum;
}

std::vector<double> Heads::Scores(const float* columns) const {
  std::map<const Trees*, std::vector<uint32_t>> leaves;
  std::vector<double> scores(size());
  for (size_t i = 0; i < size(); ++i) {
    const Trees* const trees = heads_[i].trees.get();
    if (trees != nullptr && !leaves.contains(trees)) leaves[trees] = Leaves(*trees, columns);
    scores[i] = trees != nullptr ? MeanAt(heads_[i], leaves[trees]) : Score(i, columns);
  }
  return scores;
}

void Heads::AddCredits(size_t head, double weight, const float* columns, Credits& credits) const {
  const Head& own = heads_[head];
  if (!own.trees) {
    for (size_t i = 0, column = own.first_column; i < own.values.size(); ++i, ++column) {
      credits.slopes[column] += weight * own.values[i];
      credits.amounts[column] += weight * own.values[i] * (columns[column] - means_[column]);
    }
    return;
  }
  // Each split on a bag's path credits its column with the change in the node's value.
  const std::vector<Node>& nodes = own.trees->nodes;
  const double share = weight / own.trees->roots.size();
  for (uint32_t node : own.trees->roots) {
    credits.base += share * own.values[node];
    while (nodes[node].skip > 0) {
      const uint32_t column = nodes[node].column;
      const uint32_t next = node + nodes[node].Step(columns);
      const double rise = own.values[node + nodes[node].skip] - own.values[node + 1];
      credits.amounts[column] += share * (static_cast<double>(own.values[next]) - own.values[node]);
      credits.slopes[column] += share * rise / (2 * std::max(deviations_[column], 0.01F));
      node = next;
    }
  }
}

}  // namespace milserve::summary
