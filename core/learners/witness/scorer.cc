#include <array>
#include <cmath>
#include <numeric>

#include "core/bags/limits.h"
#include "core/base/numbers.h"
#include "core/kernels/distances.h"
#include "core/kernels/pooling.h"
#include "core/learners/witness/family.h"

namespace milserve::witness {
namespace {

// Its table holds minus the instances' scores, so that the kernels for distances pool them.
class WitnessScorer final : public Scorer {
 public:
  absl::Status Load(const Preprocessor& preprocessor, std::span<const Member* const> members) {
    std::vector<float> opposites;
    for (const Member* member : members) {
      const v1::WitnessHead& head = member->data.witness();
      const size_t count = head.radius_weights_size();
      if (count == 0 || count * preprocessor.width() != SpanOf(member->data.points()).size() ||
          !(head.temperature() >= 1e-4 && head.temperature() <= 1e4) ||
          !AllWithin(head.radius_weights(), kMaxCoefficient) ||
          !AllWithin(std::array{head.bias(), head.typical_radius()}, kMaxMagnitude)) {
        return Invalid("a witness member is misshapen, or holds a number that is out of range");
      }
      heads_.push_back(
          {sharpness_.size(), count, (head.lowers() ? -1.0 : 1.0) / count, head.bias()});
      for (const float weight : member->data.points()) opposites.push_back(-weight);
      for (const double weight : head.radius_weights()) {
        radius_terms_.emplace_back(weight, head.typical_radius());
        sharpness_.push_back(1 / head.temperature());
      }
    }
    MILSERVE_ASSIGN_OR_RETURN(const Matrix widened, preprocessor.WidenAll(opposites, SIZE_MAX));
    directions_ = PointSet(widened.view());
    width_ = widened.columns();
    sharpness_.resize(Padded(columns()));
    return absl::OkStatus();
  }

  size_t columns() const override { return directions_.size(); }
  size_t work_per_row() const override { return columns() * Padded(width_); }

  void Project(const Rows& rows, const float* norms, const MutableRows& table,
               absl::string_view upcoming) const override {
    Products(rows, directions_, table, upcoming);
    for (size_t row = 0; row < rows.rows; ++row) {
      const float radius = std::sqrt(norms[row]);
      float* const values = table.Row(row);
      for (size_t k = 0; k < radius_terms_.size(); ++k) {
        values[k] -= radius_terms_[k].first * (radius - radius_terms_[k].second);
      }
    }
  }

  ScorerState Start() const override { return EmptyPool(columns()); }

  void Add(const Tile& tile, ScorerState& state) const override {
    PoolRows(tile.table, sharpness_.data(), state.mutable_view());
  }

  void Merge(ScorerState& state, const ScorerState& later) const override {
    MergePools(sharpness_.data(), state.mutable_view(), later.view());
  }

  std::vector<double> Scores(const ScorerState& state, size_t rows) const override {
    std::vector<double> scores;
    scores.reserve(heads_.size());
    for (const Head& head : heads_) {
      double& score = scores.emplace_back(head.bias);
      for (size_t k = head.first; k < head.first + head.count; ++k) {
        score += head.factor * SoftMaximum(state, rows, k);
      }
    }
    return scores;
  }

  void AddInstanceScores(const Tile& tile, size_t member, float weight, float* out) const override {
    const Head& head = heads_[member];
    for (size_t row = 0; row < tile.table.rows; ++row) {
      const float* const values = tile.table.Row(row) + head.first;
      out[row] +=
          weight * (head.bias - head.factor * std::accumulate(values, values + head.count, 0.0));
    }
  }

  Explainer Explain(const ScorerState& state, size_t rows, std::span<const Role> roles,
                    Evidence& evidence) const override {
    Floats amounts(Padded(columns()));
    for (const Role& role : roles) {
      const Head& head = heads_[role.member];
      evidence.base += role.weight * head.bias;
      for (size_t k = head.first; k < head.first + head.count; ++k) {
        amounts[k] = role.weight * head.factor * SoftMaximum(state, rows, k);
      }
    }
    return [this, &state, &evidence, amounts](const Tile& tile, size_t first_row) {
      ShareOut(tile.table, sharpness_.data(), state.view(), amounts.data(),
               &evidence.contributions[first_row]);
    };
  }

 private:
  struct Head {
    // Its columns.
    size_t first;
    size_t count;
    // Of each.
    double factor;
    double bias;
  };

  double SoftMaximum(const ScorerState& state, size_t rows, size_t column) const {
    return std::log(static_cast<double>(state.Row(kMass)[column]) / rows) / sharpness_[column] -
           state.Row(kNearest)[column];
  }

  std::vector<Head> heads_;
  size_t width_ = 0;
  PointSet directions_;
  // For each column: the radius's weight and its typical value.
  std::vector<std::pair<float, float>> radius_terms_;
  Floats sharpness_;
};

}  // namespace

absl::StatusOr<ScorerPtr> LoadScorer(const Preprocessor& preprocessor,
                                     std::span<const Member* const> members) {
  auto scorer = std::make_shared<WitnessScorer>();
  MILSERVE_RETURN_IF_ERROR(scorer->Load(preprocessor, members));
  return scorer;
}

}  // namespace milserve::witness
