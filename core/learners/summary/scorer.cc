#include "core/learners/summary/scorer.h"

#include <cmath>
#include <numeric>

#include "core/base/numbers.h"
#include "core/kernels/distances.h"
#include "core/kernels/pooling.h"
#include "core/learners/summary/family.h"

namespace milserve::summary {
namespace {

// The mean, the least and the greatest value of each feature.
class RangeScorer final : public SummaryScorer {
 public:
  explicit RangeScorer(Preprocessor preprocessor)
      : preprocessor_(std::move(preprocessor)), width_(preprocessor_.width()) {}

  size_t columns() const override { return 0; }
  size_t work_per_row() const override { return 8 * preprocessor_.applied_width(); }
  size_t summary_columns() const override { return 3 * width_; }

  void Project(const Rows& /*rows*/, const float* /*norms*/, const MutableRows& /*table*/,
               absl::string_view /*upcoming*/) const override {}

  ScorerState Start() const override { return EmptyRanges(preprocessor_.applied_width()); }

  void Add(const Tile& tile, ScorerState& state) const override {
    AddRanges(tile.rows, state.mutable_view());
  }

  void Merge(ScorerState& state, const ScorerState& later) const override {
    MergeRanges(state.mutable_view(), later.view());
  }

  void Summarize(const ScorerState& state, size_t rows, float* out) const override {
    for (const size_t part : {kTotal, kLeast, kGreatest}) {
      preprocessor_.Compact(state.Row(part), out + part * width_);
    }
    for (size_t i = 0; i < width_; ++i) out[i] /= rows;
  }

 private:
  void SummarizeRow(const Tile& tile, size_t row, float* out) const override {
    for (const size_t part : {kTotal, kLeast, kGreatest}) {
      preprocessor_.Compact(tile.rows.Row(row), out + part * width_);
    }
  }

  // Of a mean, each row gets an equal share and the slope times how far it lies from the mean.
  Explainer Share(const ScorerState& state, size_t rows, const Credits& credits,
                  Evidence& evidence) const override {
    std::vector<float> compact(credits.amounts.begin(), credits.amounts.end());
    std::copy_n(credits.slopes.begin(), width_, compact.begin());
    Matrix amounts(3, state.columns());
    for (const size_t part : {kTotal, kLeast, kGreatest}) {
      preprocessor_.Widen(&compact[part * width_], amounts.Row(part));
    }
    double each =
        std::accumulate(credits.amounts.data(), credits.amounts.data() + width_, 0.0) / rows;
    for (size_t i = 0; i < amounts.columns(); ++i) {
      amounts.Row(kTotal)[i] /= rows;
      amounts.Row(kLeast)[i] /= state.Row(kLeastTies)[i];
      amounts.Row(kGreatest)[i] /= state.Row(kGreatestTies)[i];
      each -= static_cast<double>(amounts.Row(kTotal)[i]) * state.Row(kTotal)[i] / rows;
    }
    return [&state, &evidence, amounts, each](const Tile& tile, size_t first_row) {
      double* const out = &evidence.contributions[first_row];
      for (size_t row = 0; row < tile.rows.rows; ++row) out[row] += each;
      ShareRanges(tile.rows, state.view(), amounts.view(), out);
    };
  }

  Preprocessor preprocessor_;
  size_t width_;
};

// For each landmark the distance to the nearest instance, and then the density of instances there.
class LandmarkScorer final : public SummaryScorer {
 public:
  LandmarkScorer(const Matrix& landmarks, double gamma)
      : landmarks_(landmarks.view()),
        width_(landmarks.columns()),
        gammas_(PaddedCopy(std::vector<float>(landmarks.rows(), gamma))) {}

  size_t columns() const override { return landmarks_.size(); }
  size_t work_per_row() const override { return columns() * (Padded(width_) + kPoolingWork); }
  size_t summary_columns() const override { return 2 * columns(); }

  void Project(const Rows& rows, const float* norms, const MutableRows& table,
               absl::string_view upcoming) const override {
    SquaredDistances(rows, norms, landmarks_, table, upcoming);
  }

  ScorerState Start() const override { return EmptyPool(columns()); }

  void Add(const Tile& tile, ScorerState& state) const override {
    PoolRows(tile.table, gammas_.data(), state.mutable_view());
  }

  void Merge(ScorerState& state, const ScorerState& later) const override {
    MergePools(gammas_.data(), state.mutable_view(), later.view());
  }

  void Summarize(const ScorerState& state, size_t rows, float* out) const override {
    FromNearest(state.Row(kNearest), out);
    for (size_t k = 0; k < columns(); ++k) {
      out[columns() + k] *= std::sqrt(state.Row(kMass)[k] / static_cast<float>(rows));
    }
  }

 private:
  void FromNearest(const float* squares, float* out) const {
    for (size_t k = 0; k < columns(); ++k) {
      out[k] = std::sqrt(squares[k]);
      out[columns() + k] = std::exp(std::max(-gammas_[k] * squares[k] / 2, -30.0F));
    }
  }

  void SummarizeRow(const Tile& tile, size_t row, float* out) const override {
    FromNearest(tile.table.Row(row), out);
  }

  // A distance's credit goes to the nearest instances, and a density's to each by its part in it.
  Explainer Share(const ScorerState& state, size_t /*rows*/, const Credits& credits,
                  Evidence& evidence) const override {
    const Floats nearest = PaddedCopy(std::span(credits.amounts).first(columns()));
    const Floats density = PaddedCopy(std::span(credits.amounts).last(columns()));
    const Floats hard(Padded(columns()));
    return [this, &state, &evidence, nearest, density, hard](const Tile& tile, size_t first_row) {
      double* const out = &evidence.contributions[first_row];
      ShareOut(tile.table, hard.data(), state.view(), nearest.data(), out);
      ShareOut(tile.table, gammas_.data(), state.view(), density.data(), out);
    };
  }

  PointSet landmarks_;
  size_t width_;
  Floats gammas_;
};

}  // namespace

absl::StatusOr<std::shared_ptr<const SummaryScorer>> SummaryScorer::Create(
    const Preprocessor& preprocessor, const v1::Summary& summary,
    std::span<const Member* const> members) {
  std::shared_ptr<SummaryScorer> scorer;
  if (summary.landmarks().empty()) {
    scorer = std::make_shared<RangeScorer>(preprocessor);
  } else if (summary.gamma() >= 1e-37 && summary.gamma() <= 1e20) {
    MILSERVE_ASSIGN_OR_RETURN(const Matrix landmarks,
                              preprocessor.WidenAll(SpanOf(summary.landmarks()), kMaxMemberPoints));
    scorer = std::make_shared<LandmarkScorer>(landmarks, summary.gamma());
  }
  if (!scorer ||
      (!members.empty() && SpanOf(summary.means()).size() != scorer->summary_columns())) {
    return Invalid("a summary is misshapen, or its gamma is out of range");
  }
  MILSERVE_ASSIGN_OR_RETURN(scorer->heads_, Heads::Load(summary, members));
  return scorer;
}

std::vector<double> SummaryScorer::Scores(const ScorerState& state, size_t rows) const {
  std::vector<float> summary(summary_columns());
  Summarize(state, rows, summary.data());
  return heads_.Scores(summary.data());
}

void SummaryScorer::AddInstanceScores(const Tile& tile, size_t member, float weight,
                                      float* out) const {
  std::vector<float> summary(summary_columns());
  for (size_t row = 0; row < tile.rows.rows; ++row) {
    SummarizeRow(tile, row, summary.data());
    out[row] += weight * heads_.Score(member, summary.data());
  }
}

Scorer::Explainer SummaryScorer::Explain(const ScorerState& state, size_t rows,
                                         std::span<const Role> roles, Evidence& evidence) const {
  std::vector<float> summary(summary_columns());
  Summarize(state, rows, summary.data());
  Credits credits(summary.size());
  for (const Role& role : roles)
    heads_.AddCredits(role.member, role.weight, summary.data(), credits);
  evidence.base += credits.base;
  return Share(state, rows, credits, evidence);
}

absl::StatusOr<ScorerPtr> LoadScorer(const Preprocessor& preprocessor,
                                     std::span<const Member* const> members) {
  const auto& shared = members.front()->shared;
  if (shared.empty() || !shared.front()->has_summary()) {
    return Invalid("a summary member names no summary");
  }
  return SummaryScorer::Create(preprocessor, shared.front()->summary(), members);
}

}  // namespace milserve::summary
