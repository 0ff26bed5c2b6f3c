#include <array>
#include <cmath>

#include "core/base/numbers.h"
#include "core/kernels/distances.h"
#include "core/kernels/pooling.h"
#include "core/learners/search/detector.h"
#include "core/learners/witness/family.h"

namespace milserve::witness {
namespace {

// Its table has a column for each member, which holds minus the instances' scores, so that the
// kernels for distances pool them.
class WitnessScorer final : public Scorer {
 public:
  absl::Status Load(const Preprocessor& preprocessor, std::span<const Member* const> members) {
    std::vector<float> opposites;
    for (const Member* member : members) {
      const v1::WitnessHead& head = member->data.witness();
      if (SpanOf(member->data.points()).size() != preprocessor.width() ||
          !(head.temperature() >= 1e-4 && head.temperature() <= 1e4) ||
          !AllWithin(std::array{head.radius_weight(), head.bias()}, kMaxCoefficient) ||
          !(head.spread() >= 0 && head.spread() <= kMaxCoefficient) ||
          !AllWithin(std::array{head.typical_radius()}, 1e19)) {
        return Invalid("a witness member is misshapen, or holds a number that is out of range");
      }
      heads_.push_back({static_cast<float>(head.radius_weight()),
                        static_cast<float>(head.typical_radius()), head.lowers() ? -1.0 : 1.0,
                        head.bias(), head.spread()});
      if (head.has_detector()) {
        MILSERVE_ASSIGN_OR_RETURN(search::Detector detector,
                                  search::Detector::Load(head.detector(), preprocessor));
        units_ += detector.units();
        detectors_.emplace_back(heads_.size() - 1, std::move(detector));
      }
      sharpness_.push_back(1 / head.temperature());
      for (const float weight : member->data.points()) opposites.push_back(-weight);
    }
    MILSERVE_ASSIGN_OR_RETURN(const Matrix widened, preprocessor.WidenAll(opposites, SIZE_MAX));
    directions_ = PointSet(widened.view());
    width_ = widened.columns();
    sharpness_.resize(Padded(columns()));
    return absl::OkStatus();
  }

  size_t columns() const override { return directions_.size(); }
  size_t work_per_row() const override { return (columns() + units_) * Padded(width_); }

  void Project(const Rows& rows, const float* norms, const MutableRows& table,
               absl::string_view upcoming) const override {
    Products(rows, directions_, table, upcoming);
    for (size_t row = 0; row < rows.rows; ++row) {
      const float radius = std::sqrt(norms[row]);
      float* const values = table.Row(row);
      for (size_t k = 0; k < heads_.size(); ++k) {
        values[k] -= heads_[k].radius_weight * (radius - heads_[k].typical_radius);
      }
    }
    if (detectors_.empty()) return;
    thread_local std::vector<float> scores;
    scores.resize(rows.rows);
    for (const auto& [k, detector] : detectors_) {
      detector.Score(rows, scores.data());
      for (size_t row = 0; row < rows.rows; ++row) table.Row(row)[k] -= scores[row];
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
    std::vector<double> scores(heads_.size());
    for (size_t k = 0; k < scores.size(); ++k) scores[k] = heads_[k].bias + Term(state, rows, k);
    return scores;
  }

  void AddInstanceScores(const Tile& tile, size_t member, float weight, float* out) const override {
    const Head& head = heads_[member];
    for (size_t row = 0; row < tile.table.rows; ++row) {
      out[row] += weight * (head.bias - head.sign * tile.table.Row(row)[member]);
    }
  }

  Explainer Explain(const ScorerState& state, size_t rows, std::span<const Role> roles,
                    Evidence& evidence) const override {
    Floats amounts(Padded(columns()));
    for (const Role& role : roles) {
      evidence.base += role.weight * heads_[role.member].bias;
      amounts[role.member] = role.weight * Term(state, rows, role.member);
    }
    return [this, &state, &evidence, amounts](const Tile& tile, size_t first_row) {
      ShareOut(tile.table, sharpness_.data(), state.view(), amounts.data(),
               &evidence.contributions[first_row]);
    };
  }

 private:
  struct Head {
    float radius_weight;
    float typical_radius;
    double sign;
    double bias;
    double spread;
  };

  // The signed soft maximum, less what a bag of that size reaches without a witness.
  double Term(const ScorerState& state, size_t rows, size_t member) const {
    const Head& head = heads_[member];
    const double temperature = 1 / static_cast<double>(sharpness_[member]);
    const double reach = std::min(head.spread / temperature, std::sqrt(2 * std::log(rows)));
    const double log_mean = std::log(static_cast<double>(state.Row(kMass)[member]) / rows);
    return head.sign * (temperature * (log_mean + reach * reach / 2) - head.spread * reach -
                        state.Row(kNearest)[member]);
  }

  std::vector<Head> heads_;
  // With the position of each one's member.
  std::vector<std::pair<size_t, search::Detector>> detectors_;
  size_t units_ = 0;
  size_t width_ = 0;
  PointSet directions_;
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
