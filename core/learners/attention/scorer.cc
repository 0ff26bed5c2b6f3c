#include <cmath>

#include "core/learners/attention/family.h"
#include "core/learners/attention/network.h"

namespace milserve::attention {
namespace {

// Its table holds each network's logit and value side by side.
class AttentionScorer final : public Scorer {
 public:
  absl::Status Load(const Preprocessor& preprocessor, std::span<const Member* const> members) {
    for (const Member* member : members) {
      const v1::AttentionHead& head = member->data.attention();
      MILSERVE_ASSIGN_OR_RETURN(Parameters parameters, LoadParameters(head, preprocessor));
      networks_.emplace_back(std::move(parameters));
      work_per_row_ +=
          head.classify_size() * Padded(preprocessor.applied_width()) + head.gate_size();
    }
    return absl::OkStatus();
  }

  size_t columns() const override { return 2 * networks_.size(); }
  size_t work_per_row() const override { return work_per_row_; }

  void Project(const Rows& rows, const float* /*norms*/, const MutableRows& table,
               absl::string_view /*upcoming*/) const override {
    thread_local Activations pass;
    for (size_t k = 0; k < networks_.size(); ++k) {
      networks_[k].Forward(rows, pass);
      for (size_t row = 0; row < rows.rows; ++row) {
        table.Row(row)[2 * k] = pass.logits[row];
        table.Row(row)[2 * k + 1] = pass.values[row];
      }
    }
  }

  ScorerState Start() const override {
    ScorerState state(kStateRows, networks_.size());
    std::fill_n(state.Row(kPeak), networks_.size(), std::numeric_limits<float>::lowest());
    return state;
  }

  void Add(const Tile& tile, ScorerState& state) const override {
    for (size_t k = 0; k < networks_.size(); ++k) {
      Softmax pooled{.peak = state.Row(kPeak)[k]};
      for (size_t row = 0; row < tile.table.rows; ++row) {
        pooled.peak = std::max(pooled.peak, tile.table.Row(row)[2 * k]);
      }
      for (size_t row = 0; row < tile.table.rows; ++row) {
        const double term = Term(tile.table.Row(row)[2 * k], pooled.peak);
        pooled.mass += term;
        pooled.sum += term * tile.table.Row(row)[2 * k + 1];
      }
      Join(pooled, k, state);
    }
  }

  void Merge(ScorerState& state, const ScorerState& later) const override {
    for (size_t k = 0; k < networks_.size(); ++k) {
      Join({later.Row(kPeak)[k], later.Row(kMass)[k], later.Row(kSum)[k]}, k, state);
    }
  }

  std::vector<double> Scores(const ScorerState& state, size_t /*rows*/) const override {
    std::vector<double> scores(networks_.size());
    for (size_t k = 0; k < scores.size(); ++k) {
      scores[k] =
          networks_[k].bias() + static_cast<double>(state.Row(kSum)[k]) / state.Row(kMass)[k];
    }
    return scores;
  }

  void AddInstanceScores(const Tile& tile, size_t member, float weight, float* out) const override {
    for (size_t row = 0; row < tile.table.rows; ++row) {
      out[row] += weight * (networks_[member].bias() + tile.table.Row(row)[2 * member + 1]);
    }
  }

  Explainer Explain(const ScorerState& state, size_t /*rows*/, std::span<const Role> roles,
                    Evidence& evidence) const override {
    std::vector<std::pair<size_t, double>> factors;
    for (const Role& role : roles) {
      evidence.base += role.weight * networks_[role.member].bias();
      factors.emplace_back(role.member, role.weight / state.Row(kMass)[role.member]);
    }
    return [&state, &evidence, factors](const Tile& tile, size_t first_row) {
      for (size_t row = 0; row < tile.table.rows; ++row) {
        const float* const own = tile.table.Row(row);
        for (const auto& [k, factor] : factors) {
          evidence.contributions[first_row + row] +=
              factor * Term(own[2 * k], state.Row(kPeak)[k]) * own[2 * k + 1];
        }
      }
    };
  }

 private:
  // The rows of a state are the fields of Softmax.
  enum StateRow : size_t { kPeak, kMass, kSum, kStateRows };
  // The highest logit, the sum of the instances' Terms, and that of Term times value.
  struct Softmax {
    float peak;
    double mass = 0;
    double sum = 0;
  };

  static double Term(float logit, float peak) {
    return std::exp(std::clamp(static_cast<double>(logit) - peak, -50.0, 0.0));
  }

  static void Join(const Softmax& other, size_t k, ScorerState& state) {
    const float peak = std::max(state.Row(kPeak)[k], other.peak);
    const double ours = Term(state.Row(kPeak)[k], peak);
    const double theirs = Term(other.peak, peak);
    state.Row(kPeak)[k] = peak;
    state.Row(kMass)[k] = ours * state.Row(kMass)[k] + theirs * other.mass;
    state.Row(kSum)[k] = ours * state.Row(kSum)[k] + theirs * other.sum;
  }

  std::vector<Network> networks_;
  size_t work_per_row_ = 0;
};

}  // namespace

absl::StatusOr<ScorerPtr> LoadScorer(const Preprocessor& preprocessor,
                                     std::span<const Member* const> members) {
  auto scorer = std::make_shared<AttentionScorer>();
  MILSERVE_RETURN_IF_ERROR(scorer->Load(preprocessor, members));
  return scorer;
}

}  // namespace milserve::attention
