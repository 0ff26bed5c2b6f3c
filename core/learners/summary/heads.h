#ifndef MILSERVE_CORE_LEARNERS_SUMMARY_HEADS_H_
#define MILSERVE_CORE_LEARNERS_SUMMARY_HEADS_H_

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "core/learners/scorer.h"

namespace milserve::summary {

// What some heads made of each column of one bag.
struct Credits {
  explicit Credits(size_t columns) : amounts(columns), slopes(columns) {}

  // With all amounts, it adds up to the score.
  double base = 0;
  std::vector<double> amounts;
  // How fast the score grows with the column. It tells the rows of a mean apart.
  std::vector<double> slopes;
};

// Turns the columns of a summary into the scores of some members. Immutable.
class Heads {
 public:
  // InvalidArgument unless each member is well formed and fits the summary.
  static absl::StatusOr<Heads> Load(const v1::Summary& summary,
                                    std::span<const Member* const> members);

  size_t size() const { return heads_.size(); }
  double Score(size_t head, const float* columns) const;
  // Walks a forest once for all heads that share it.
  std::vector<double> Scores(const float* columns) const;
  void AddCredits(size_t head, double weight, const float* columns, Credits& credits) const;

 private:
  // As in v1::Forest.
  struct Node {
    // How far ahead the bag's next node lies; 0 at a leaf.
    uint32_t Step(const float* columns) const {
      const auto goes_on = static_cast<uint32_t>(columns[column] <= threshold);
      return std::min(skip, goes_on | (goes_on - 1));
    }

    uint32_t column;
    float threshold;
    uint32_t skip;
  };
  struct Trees {
    std::vector<Node> nodes;
    std::vector<uint32_t> roots;
  };
  struct Head {
    size_t first_column;
    // For each column from there, or for each node.
    std::vector<float> values;
    // Null for a linear head.
    std::shared_ptr<const Trees> trees;
  };

  static absl::StatusOr<std::shared_ptr<const Trees>> LoadTrees(const v1::Forest& forest,
                                                                size_t columns);
  static std::vector<uint32_t> Leaves(const Trees& trees, const float* columns);
  static double MeanAt(const Head& head, std::span<const uint32_t> nodes);

  std::vector<float> means_;
  std::vector<float> deviations_;
  std::vector<Head> heads_;
};

}  // namespace milserve::summary

#endif  // MILSERVE_CORE_LEARNERS_SUMMARY_HEADS_H_
