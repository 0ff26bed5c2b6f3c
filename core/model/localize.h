// Which instances say so? docs/algorithms.md defines the three kinds of answer.
#ifndef MILSERVE_CORE_MODEL_LOCALIZE_H_
#define MILSERVE_CORE_MODEL_LOCALIZE_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "core/model/classify.h"

namespace milserve {

enum class MilesLabel : uint8_t { kVoid, kPositive, kNegative };

// The instance nearest to one point of one member of the class's score.
struct Match {
  uint32_t member;
  uint32_t point;
  // The first, if several are equally near.
  uint32_t instance;
  double distance;
  double contribution;
};

struct Localization {
  Classification classification;
  size_t explained_class = 0;
  // The class's log-odds: `base` plus all contributions.
  double score = 0;
  double base = 0;
  // In the order of the bag's rows.
  std::vector<float> instance_scores = {};
  std::vector<double> contributions = {};
  // Empty unless every member of the class defines them.
  std::vector<MilesLabel> labels = {};
  // Largest effect first.
  std::vector<Match> matches = {};
};

// Explains the given class; by default the positive one of two, else the predicted one.
// Fails as Classify does.
absl::StatusOr<Localization> Localize(const Model& model, BagView bag,
                                      std::optional<size_t> explained_class = {},
                                      Progress progress = {});

// The second pass over a bag that arrives in pieces. For one thread, and useless after
// an error.
class BagExplainer {
 public:
  // `scorer` has seen the whole bag, and must outlive this.
  static absl::StatusOr<BagExplainer> Create(const BagScorer& scorer,
                                             std::optional<size_t> explained_class,
                                             Progress progress = {});

  // Either the same rows again, in pieces of any size, or the tables of all of them.
  absl::Status Add(BagView rows);
  void Add(const std::vector<Matrix>& tables);
  size_t rows() const { return rows_; }

  // InvalidArgument if the rows were not those of the first pass.
  absl::StatusOr<Localization> Finish() &&;

 private:
  BagExplainer(const BagScorer& scorer, Progress progress)
      : scorer_(&scorer), progress_(progress) {}
  void SplitScore();
  void AddBlock(size_t stack, size_t first_row, Rows distances);
  void LabelInstances();

  const BagScorer* scorer_;
  Progress progress_;
  Localization result_;
  // The class's members, each with the position of its first match.
  std::vector<std::pair<Model::Part, size_t>> parts_;
  double intercept_ = 0;
  // For each stack and point, what it added to the score.
  std::vector<Floats> amounts_;
  // For each instance, its share of the terms of the points that it is nearest to.
  std::vector<double> nearest_shares_;
  size_t rows_ = 0;
};

}  // namespace milserve

#endif  // MILSERVE_CORE_MODEL_LOCALIZE_H_
