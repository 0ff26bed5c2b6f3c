#include "core/learners/summary/trees.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/base/parallel.h"
#include "core/base/statistics.h"
#include "core/kernels/distances.h"
#include "core/learners/summary/heads.h"
#include "core/learners/summary/table.h"

namespace milserve::summary {
namespace {

// That one tree sees.
constexpr size_t kMostBags = 8'192;

size_t ColumnsToTry(double columns) {
  return std::ceil(std::max(std::sqrt(columns), std::min(0.3 * columns, 12.0)));
}

// Nodes of fewer bags stay leaves, which bounds the model's size.
size_t LeastToSplit(double bags, double trees, double outputs) {
  constexpr double kForestFloats = 2e6;
  const double nodes = std::clamp(kForestFloats / trees / (outputs + 3), 32.0, 2048.0);
  return std::max(2.0, 3 * std::min<double>(bags, kMostBags) / nodes);
}

// A forest, with the mean response [node][output] of the bags that reach each node.
struct Grove {
  std::vector<Member> Save(const std::shared_ptr<const v1::SharedPart>& summary,
                           size_t outputs) const {
    auto part = std::make_shared<v1::SharedPart>();
    *part->mutable_forest() = forest;
    std::vector<Member> members(outputs, Member{.shared = {summary, part}});
    for (size_t i = 0; i < values.size(); ++i) {
      members[i % outputs].data.mutable_summary()->add_node_values(values[i]);
    }
    return members;
  }

  v1::Forest forest;
  std::vector<float> values;
};

class TreeGrower {
 public:
  // `columns` is [column][bag], and `responses` is [bag][output]. They must outlive this.
  TreeGrower(const Matrix& columns, const Matrix& responses, size_t least_to_split, Random random)
      : columns_(columns),
        responses_(responses),
        least_to_split_(least_to_split),
        random_(random),
        ones_(kMostBags, 1),
        values_(kMostBags),
        left_(kMostBags + 1),
        total_(Padded(responses.columns())),
        left_total_(total_) {}

  void Grow(std::span<const uint32_t> training, Grove& grove) {
    std::vector<uint32_t> bags = random_.Sample(training.size(), kMostBags);
    for (uint32_t& bag : bags) bag = training[bag];
    std::ranges::sort(bags);
    GrowNode(bags, 0, grove);
  }

 private:
  struct Split {
    double gain = 1e-6;
    uint32_t column = 0;
    float threshold = 0;
    size_t left = 0;
  };

  void Sum(std::span<const uint32_t> bags, Floats& total) const {
    std::ranges::fill(total, 0.0F);
    AddScaledRows(responses_.view(), bags, ones_.data(), total.data());
  }

  // False if the column is constant in these bags.
  bool Try(uint32_t column, std::span<const uint32_t> bags, Split& best) {
    const float* const values = columns_.Row(column);
    float least = HUGE_VALF;
    float most = -HUGE_VALF;
    for (size_t i = 0; i < bags.size(); ++i) {
      values_[i] = values[bags[i]];
      least = std::min(least, values_[i]);
      most = std::max(most, values_[i]);
    }
    // Another processor may round a column otherwise, and must not then take another path.
    if (most - least <= 1e-4F * (std::abs(least) + std::abs(most))) return false;
    const auto threshold =
        static_cast<float>(std::lerp(least, most, 0.01 + 0.98 * random_.Uniform()));
    size_t left = 0;
    for (size_t i = 0; i < bags.size(); ++i) {
      left_[left] = bags[i];
      left += values_[i] <= threshold;
    }
    if (left == bags.size()) return false;
    Sum({left_.data(), left}, left_total_);
    const float share = static_cast<float>(left) / bags.size();
    float square = 0;
    for (size_t k = 0; k < responses_.columns(); ++k) {
      const float excess = left_total_[k] - share * total_[k];
      square += excess * excess;
    }
    const double gain = square / (left * (1 - share));
    if (gain > best.gain) best = {gain, column, threshold, left};
    return true;
  }

  bool IsPure(std::span<const uint32_t> bags) const {
    const float* const first = responses_.Row(bags.front());
    return std::ranges::all_of(bags, [&](uint32_t bag) {
      return std::equal(first, first + responses_.columns(), responses_.Row(bag));
    });
  }

  void GrowNode(std::span<uint32_t> bags, size_t depth, Grove& grove) {
    constexpr size_t kMostDepth = 64;
    Sum(bags, total_);
    for (size_t k = 0; k < responses_.columns(); ++k)
      grove.values.push_back(total_[k] / bags.size());
    Split best;
    if (bags.size() >= least_to_split_ && depth < kMostDepth && !IsPure(bags)) {
      const size_t wanted = ColumnsToTry(columns_.rows());
      for (size_t drawn = 0, tried = 0; tried < wanted && drawn < 8 * wanted; ++drawn) {
        tried += Try(random_.Below(columns_.rows()), bags, best);
      }
    }
    const int node = grove.forest.skips_size();
    grove.forest.add_columns(best.column);
    grove.forest.add_thresholds(best.threshold);
    grove.forest.add_skips(0);
    if (best.left == 0) return;
    const float* const values = columns_.Row(best.column);
    std::ranges::stable_partition(bags,
                                  [&](uint32_t bag) { return values[bag] <= best.threshold; });
    GrowNode(bags.first(best.left), depth + 1, grove);
    grove.forest.set_skips(node, grove.forest.skips_size() - node);
    GrowNode(bags.subspan(best.left), depth + 1, grove);
  }

  const Matrix& columns_;
  const Matrix& responses_;
  size_t least_to_split_;
  Random random_;
  std::vector<float> ones_;
  // Of the node at hand.
  std::vector<float> values_;
  std::vector<uint32_t> left_;
  Floats total_;
  Floats left_total_;
};

// [bag][output], less the mean over the fold's training bags.
Matrix CentredResponses(const Syllabus& syllabus, size_t fold) {
  Matrix responses(syllabus.bags(), syllabus.outputs());
  for (size_t output = 0; output < syllabus.outputs(); ++output) {
    const std::span<const double> response = syllabus.response(output);
    Mean mean;
    for (const uint32_t bag : syllabus.training(fold)) mean.Add(response[bag]);
    for (const uint32_t bag : syllabus.training(fold)) {
      responses.Row(bag)[output] = response[bag] - *mean.Get();
    }
  }
  return responses;
}

class TreeLearner final : public Learner {
 public:
  TreeLearner(size_t trees, size_t landmarks) : trees_(trees), landmarks_(landmarks) {}

  std::string Describe() const override {
    return absl::StrCat(
        trees_, " trees for each fold, on ",
        landmarks_ > 0 ? absl::StrCat(landmarks_, " landmarks") : "means and extremes");
  }

  bool localizes() const override { return false; }

  Forecast Foresee(const FitSize& size) const override {
    const double width = landmarks_ > 0 ? 2 * landmarks_ : 3 * size.columns;
    const double trees = size.folds * trees_;
    const double bags = std::min<double>(0.8 * size.bags, kMostBags);
    const double nodes = std::min(1.0, 3.0 / LeastToSplit(size.bags, trees, size.outputs)) * bags;
    const double visit = 2e-9 + Padded(size.outputs) * 4e-11;
    return {.validation =
                trees * ColumnsToTry(width) * (bags * std::log2(bags + 1) * visit + nodes * 2e-8),
            .shared = {{SummaryTable::Name(landmarks_), SummaryTable::Foresee(size, landmarks_)}},
            .scratch_floats = size.bags * (width + Padded(size.outputs)),
            .model_floats = trees * nodes * (size.outputs + 3)};
  }

  absl::Status Prepare(Workspace& space, const Syllabus& /*syllabus*/,
                       Progress progress) const override {
    return space.Prepare<SummaryTable>(SummaryTable::Name(landmarks_), [&] {
      return SummaryTable::Create(space, landmarks_, progress);
    });
  }

  absl::StatusOr<Trial> Validate(const Workspace& space, const Syllabus& syllabus,
                                 Progress progress) const override {
    const auto& table = space.Get<SummaryTable>(SummaryTable::Name(landmarks_));
    const size_t outputs = syllabus.outputs();
    const size_t folds = syllabus.folds();
    const Matrix columns = table.columns.Transposed();
    Trial trial{{folds, std::vector<Member>()}, {outputs, std::vector<double>(syllabus.bags())}};
    MILSERVE_RETURN_IF_ERROR(ParallelFor(folds, [&](size_t fold) {
      const Matrix responses = CentredResponses(syllabus, fold);
      TreeGrower grower(columns, responses, LeastToSplit(syllabus.bags(), folds * trees_, outputs),
                        space.random().Fork(4).Fork(landmarks_).Fork(fold));
      Grove grove;
      for (size_t tree = 0; tree < trees_; ++tree) {
        grower.Grow(syllabus.training(fold), grove);
        MILSERVE_RETURN_IF_ERROR(progress.Advance(1.0 / (folds * trees_)));
      }
      trial.members[fold] = grove.Save(table.part, outputs);
      return ScoreHeldOut(table, syllabus.held_out(fold), trial.members[fold], trial.scores);
    }));
    return trial;
  }

 private:
  static absl::Status ScoreHeldOut(const SummaryTable& table, std::span<const uint32_t> bags,
                                   const std::vector<Member>& members,
                                   std::vector<std::vector<double>>& out) {
    std::vector<const Member*> pointers;
    pointers.reserve(members.size());
    for (const Member& member : members) pointers.push_back(&member);
    MILSERVE_ASSIGN_OR_RETURN(const Heads heads, Heads::Load(table.part->summary(), pointers));
    for (const uint32_t bag : bags) {
      const std::vector<double> scores = heads.Scores(table.columns.Row(bag));
      for (size_t output = 0; output < scores.size(); ++output) out[output][bag] = scores[output];
    }
    return absl::OkStatus();
  }

  size_t trees_;
  size_t landmarks_;
};

}  // namespace

LearnerPtr MakeTreeLearner(size_t trees_per_fold, size_t landmarks) {
  return std::make_shared<TreeLearner>(trees_per_fold, landmarks);
}

}  // namespace milserve::summary
