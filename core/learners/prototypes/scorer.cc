#include "core/learners/prototypes/scorer.h"

#include <atomic>
#include <cmath>

#include "core/kernels/distances.h"
#include "core/kernels/pooling.h"

namespace milserve {
namespace {

void Lower(uint32_t& shared, uint32_t value) {
  const std::atomic_ref atomic(shared);
  for (uint32_t seen = atomic; value < seen && !atomic.compare_exchange_weak(seen, value);) {
  }
}

}  // namespace

PointScorer::PointScorer(const Preprocessor& preprocessor, std::vector<PointMemberPtr> members)
    : members_(std::move(members)), width_(preprocessor.applied_width()) {
  for (const PointMemberPtr& member : members_) {
    offsets_.push_back(offsets_.back() + member->points().rows());
  }
  Matrix widened(offsets_.back(), width_);
  sharpness_.resize(Padded(offsets_.back()));
  for (size_t i = 0; i < members_.size(); ++i) {
    for (size_t k = 0; k < members_[i]->points().rows(); ++k) {
      preprocessor.Widen(members_[i]->points().Row(k), widened.Row(offsets_[i] + k));
      sharpness_[offsets_[i] + k] = members_[i]->sharpness();
    }
  }
  points_ = PointSet(widened.view());
}

Pooled PointScorer::View(const ScorerState& state, size_t rows, size_t member) const {
  return {state.Row(kNearest) + offsets_[member], state.Row(kMass) + offsets_[member], rows};
}

void PointScorer::Project(const Rows& rows, const float* norms, const MutableRows& table,
                          absl::string_view upcoming) const {
  SquaredDistances(rows, norms, points_, table, upcoming);
}

ScorerState PointScorer::Start() const { return EmptyPool(columns()); }

void PointScorer::Add(const Tile& tile, ScorerState& state) const {
  PoolRows(tile.table, sharpness_.data(), state.mutable_view());
}

void PointScorer::Merge(ScorerState& state, const ScorerState& later) const {
  MergePools(sharpness_.data(), state.mutable_view(), later.view());
}

std::vector<double> PointScorer::Scores(const ScorerState& state, size_t rows) const {
  std::vector<double> scores(members_.size());
  for (size_t i = 0; i < scores.size(); ++i) scores[i] = members_[i]->Score(View(state, rows, i));
  return scores;
}

void PointScorer::AddInstanceScores(const Tile& tile, size_t member, float weight,
                                    float* out) const {
  members_[member]->AddInstanceScores(tile.table, offsets_[member], weight, out);
}

Scorer::Explainer PointScorer::Explain(const ScorerState& state, size_t rows,
                                       std::span<const Role> roles, Evidence& evidence) const {
  Floats amounts(Padded(columns()));
  std::vector<std::pair<size_t, size_t>> first_matches;
  for (const Role& role : roles) {
    const PointMember& member = *members_[role.member];
    const Pooled pooled = View(state, rows, role.member);
    std::vector<double> terms(member.points().rows());
    member.Terms(pooled, terms.data());
    first_matches.emplace_back(role.member, evidence.matches.size());
    for (uint32_t k = 0; k < terms.size(); ++k) {
      const double amount = role.weight * terms[k];
      amounts[offsets_[role.member] + k] = amount;
      evidence.matches.push_back(
          {role.position, k, Match::kNotFound, std::sqrt(pooled.nearest[k]), amount});
    }
    evidence.base += role.weight * member.base();
  }
  return [this, &state, &evidence, amounts, first_matches](const Tile& tile, size_t first_row) {
    ShareOut(tile.table, sharpness_.data(), state.view(), amounts.data(),
             &evidence.contributions[first_row]);
    for (const auto& [member, first_match] : first_matches) {
      FindMatches(tile.table, first_row, state.view(), member, first_match, evidence);
    }
  };
}

void PointScorer::FindMatches(Rows distances, size_t first_row, Rows pool, size_t member,
                              size_t first_match, Evidence& evidence) const {
  const size_t offset = offsets_[member];
  const size_t points = offsets_[member + 1] - offset;
  const float* const nearest = pool.Row(kNearest) + offset;
  for (size_t row = 0; row < distances.rows; ++row) {
    const float* const values = distances.Row(row) + offset;
    // Few rows have any, and counting them vectorizes.
    uint32_t reached = 0;
    for (size_t k = 0; k < points; ++k) reached += values[k] == nearest[k];
    for (size_t k = 0; reached > 0 && k < points; ++k) {
      if (values[k] != nearest[k]) continue;
      Match& match = evidence.matches[first_match + k];
      Lower(match.instance, first_row + row);
      if (evidence.labels.empty()) continue;
      evidence.labels[first_row + row] = MilesLabel::kNegative;
      evidence.nearest_shares[first_row + row] += match.contribution / pool.Row(kTies)[offset + k];
    }
  }
}

bool PointScorer::LabelsInstances(size_t member) const {
  return members_[member]->labels_instances();
}

std::vector<double> PointScorer::StageScores(const ScorerState& state, size_t rows,
                                             size_t member) const {
  return members_[member]->StageScores(View(state, rows, member));
}

}  // namespace milserve
