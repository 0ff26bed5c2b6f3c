#include <algorithm>
#include <array>
#include <cmath>

#include "core/base/logistic.h"
#include "core/base/numbers.h"
#include "core/kernels/pooling.h"
#include "core/learners/population/family.h"
#include "core/learners/population/gates.h"

namespace milserve::population {
namespace {

// Its table has a column for each gate of each member, and its state the sums of the memberships.
class PopulationScorer final : public Scorer {
 public:
  absl::Status Load(const Preprocessor& preprocessor, std::span<const Member* const> members) {
    std::vector<float> directions;
    std::vector<float> square_weights;
    for (const Member* member : members) {
      const v1::PopulationHead& head = member->data.population();
      bool sound = head.floor() >= 1e-12 && head.floor() <= 1 && !head.gates().empty() &&
                   SpanOf(member->data.points()).size() == head.gates_size() * preprocessor.width();
      for (const v1::PopulationHead::Gate& gate : head.gates()) {
        sound &= AllWithin(std::array{gate.weight(), gate.typical()}, kMaxCoefficient) &&
                 AllWithin(std::array{gate.low(), gate.high(), gate.blur()}, 1e30) &&
                 std::abs(gate.square_weight()) <= 1 && gate.high() - gate.low() > 1e-9F &&
                 gate.blur() > 1e-9F;
        gates_.push_back({gate.weight(), gate.typical(), head.floor(),
                          (gate.low() + gate.high()) / 2, gate.blur()});
        square_weights.push_back(gate.square_weight());
        lows_.push_back(gate.low());
        gains_.push_back(1 / (gate.high() - gate.low()));
      }
      if (!sound)
        return Invalid("a population member is misshapen, or holds a number that is out of range");
      directions.insert(directions.end(), member->data.points().begin(),
                        member->data.points().end());
      firsts_.push_back(gates_.size());
    }
    MILSERVE_ASSIGN_OR_RETURN(const Matrix widened, preprocessor.WidenAll(directions, SIZE_MAX));
    axes_ = Axes(widened, std::move(square_weights));
    width_ = widened.columns();
    lows_.resize(Padded(columns()));
    gains_.resize(Padded(columns()));
    return absl::OkStatus();
  }

  size_t columns() const override { return gates_.size(); }
  size_t work_per_row() const override { return columns() * (Padded(width_) + kPadding); }

  void Project(const Rows& rows, const float* norms, const MutableRows& table,
               absl::string_view /*upcoming*/) const override {
    axes_.Project(rows, norms, table);
  }

  ScorerState Start() const override { return {1, columns()}; }

  void Add(const Tile& tile, ScorerState& state) const override {
    AddRamps(tile.table, lows_.data(), gains_.data(), state.Row(0));
  }

  void Merge(ScorerState& state, const ScorerState& later) const override {
    std::transform(state.Row(0), state.Row(0) + columns(), later.Row(0), state.Row(0), std::plus());
  }

  std::vector<double> Scores(const ScorerState& state, size_t rows) const override {
    std::vector<double> scores(firsts_.size() - 1);
    for (size_t member = 0; member < scores.size(); ++member) {
      for (size_t k = firsts_[member]; k < firsts_[member + 1]; ++k) {
        scores[member] += gates_[k].At(static_cast<double>(state.Row(0)[k]) / rows);
      }
    }
    return scores;
  }

  void AddInstanceScores(const Tile& tile, size_t member, float weight, float* out) const override {
    for (size_t k = firsts_[member]; k < firsts_[member + 1]; ++k) {
      const Gate& gate = gates_[k];
      for (size_t row = 0; row < tile.table.rows; ++row) {
        const float depth =
            std::clamp((tile.table.Row(row)[k] - gate.middle) / gate.blur, -30.0F, 30.0F);
        out[row] += weight * gate.weight * Sigmoid(depth);
      }
    }
  }

  // A gate's members share what it adds to the score of a bag without any.
  Explainer Explain(const ScorerState& state, size_t rows, std::span<const Role> roles,
                    Evidence& evidence) const override {
    std::vector<std::pair<size_t, double>> amounts;
    for (const Role& role : roles) {
      for (size_t k = firsts_[role.member]; k < firsts_[role.member + 1]; ++k) {
        const double members = state.Row(0)[k];
        evidence.base += role.weight * gates_[k].At(0);
        if (members > 0)
          amounts.emplace_back(
              k, role.weight * (gates_[k].At(members / rows) - gates_[k].At(0)) / members);
      }
    }
    return [this, &evidence, amounts](const Tile& tile, size_t first_row) {
      for (size_t row = 0; row < tile.table.rows; ++row) {
        for (const auto& [k, amount] : amounts) {
          evidence.contributions[first_row + row] +=
              amount * std::clamp((tile.table.Row(row)[k] - lows_[k]) * gains_[k], 0.0F, 1.0F);
        }
      }
    };
  }

 private:
  struct Gate {
    double At(double share) const { return weight * (std::log(floor + share) - typical); }

    double weight;
    double typical;
    double floor;
    float middle;
    float blur;
  };

  std::vector<Gate> gates_;
  // Where each member's gates begin, and where the last one's end.
  std::vector<size_t> firsts_ = {0};
  Axes axes_;
  size_t width_ = 0;
  Floats lows_;
  Floats gains_;
};

}  // namespace

absl::StatusOr<ScorerPtr> LoadScorer(const Preprocessor& preprocessor,
                                     std::span<const Member* const> members) {
  auto scorer = std::make_shared<PopulationScorer>();
  MILSERVE_RETURN_IF_ERROR(scorer->Load(preprocessor, members));
  return scorer;
}

}  // namespace milserve::population
