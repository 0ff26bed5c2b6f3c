#include "core/learners/summary/heads.h"

#include "core/bags/limits.h"
#include "core/base/numbers.h"
#include "core/base/status.h"

namespace milserve::summary {
namespace {

uint32_t NextNode(const v1::Forest& forest, uint32_t node, const float* columns) {
  const auto at = static_cast<int>(node);
  return node + (columns[forest.columns(at)] <= forest.thresholds(at) ? 1 : forest.skips(at));
}

bool IsLeaf(const v1::Forest& forest, uint32_t node) {
  return forest.skips(static_cast<int>(node)) == 0;
}

}  // namespace

absl::StatusOr<std::shared_ptr<const Heads::Trees>> Heads::LoadTrees(
    std::shared_ptr<const v1::SharedPart> part, size_t columns) {
  const v1::Forest& forest = part->forest();
  const size_t nodes = forest.skips_size();
  absl::Status misshapen = Invalid("a forest is misshapen");
  if (nodes == 0 || SpanOf(forest.columns()).size() != nodes ||
      SpanOf(forest.thresholds()).size() != nodes || !AllWithin(forest.columns(), columns - 1)) {
    return misshapen;
  }
  auto trees = std::make_shared<Trees>(Trees{std::move(part)});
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
    after_leaf = IsLeaf(forest, node);
    if (!after_leaf) awaited.push_back(size_t{node} + forest.skips(static_cast<int>(node)));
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
        MILSERVE_ASSIGN_OR_RETURN(trees, LoadTrees(member->shared[1], columns));
      }
      head.trees = trees;
    }
    const bool fits = linear ? head.first_column + head.values.size() <= columns
                             : values.size() == head.trees->part->forest().skips_size();
    if (!fits || !AllWithin(values, kMaxMagnitude)) {
      return Invalid("a summary member is misshapen, or holds a number that is out of range");
    }
  }
  return heads;
}

std::vector<uint32_t> Heads::Leaves(const Trees& trees, const float* columns) {
  const v1::Forest& forest = trees.part->forest();
  std::vector<uint32_t> nodes = trees.roots;
  for (uint32_t& node : nodes) {
    while (!IsLeaf(forest, node)) node = NextNode(forest, node, columns);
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
  const v1::Forest& forest = own.trees->part->forest();
  const double share = weight / own.trees->roots.size();
  for (uint32_t node : own.trees->roots) {
    credits.base += share * own.values[node];
    while (!IsLeaf(forest, node)) {
      const uint32_t column = forest.columns(static_cast<int>(node));
      const uint32_t next = NextNode(forest, node, columns);
      const double rise =
          own.values[node + forest.skips(static_cast<int>(node))] - own.values[node + 1];
      credits.amounts[column] += share * (static_cast<double>(own.values[next]) - own.values[node]);
      credits.slopes[column] += share * rise / (2 * std::max(deviations_[column], 0.01F));
      node = next;
    }
  }
}

}  // namespace milserve::summary
