#ifndef MILSERVE_CORE_LEARNERS_SUMMARY_SCORER_H_
#define MILSERVE_CORE_LEARNERS_SUMMARY_SCORER_H_

#include <memory>

#include "core/learners/summary/heads.h"
#include "core/preprocess/preprocessor.h"

namespace milserve::summary {

// Reduces a bag to the columns of a v1::Summary, and scores those with its heads. To explain a
// score, the heads credit each column, and the column shares its credit among the rows.
class SummaryScorer : public Scorer {
 public:
  // InvalidArgument unless the summary is well formed, and fits the members if there are any.
  static absl::StatusOr<std::shared_ptr<const SummaryScorer>> Create(
      const Preprocessor& preprocessor, const v1::Summary& summary,
      std::span<const Member* const> members = {});

  virtual size_t summary_columns() const = 0;
  virtual void Summarize(const ScorerState& state, size_t rows, float* out) const = 0;

  std::vector<double> Scores(const ScorerState& state, size_t rows) const final;
  void AddInstanceScores(const Tile& tile, size_t member, float weight, float* out) const final;
  Explainer Explain(const ScorerState& state, size_t rows, std::span<const Role> roles,
                    Evidence& evidence) const final;

 private:
  // As if the row were a bag of one.
  virtual void SummarizeRow(const Tile& tile, size_t row, float* out) const = 0;
  virtual Explainer Share(const ScorerState& state, size_t rows, const Credits& credits,
                          Evidence& evidence) const = 0;

  Heads heads_;
};

}  // namespace milserve::summary

#endif  // MILSERVE_CORE_LEARNERS_SUMMARY_SCORER_H_
