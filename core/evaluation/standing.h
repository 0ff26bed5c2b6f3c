// How a model stands against chance and against the simple models beside it.
#ifndef MILSERVE_CORE_EVALUATION_STANDING_H_
#define MILSERVE_CORE_EVALUATION_STANDING_H_

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/evaluation/fold_summary.h"
#include "core/outcome/targets.h"

namespace milserve {

// On one set of splits.
struct Standing {
  // `results` is not empty, and each has predictions.
  static absl::StatusOr<Standing> Measure(const Targets& targets,
                                          std::span<const v1::SplitResult> results,
                                          Progress progress);

  // By the test, and by the main figure's interval.
  bool BeatsChance() const;
  // Whether it beats chance, and leads a paired summary beyond doubt.
  bool Beats(const FoldSummary& rival) const;
  // Whether the instances were shown to say something that the covariates do not.
  bool BagsMatter() const;
  // A sentence for each simple model, which starts with `subject`.
  std::vector<std::string> Verdicts(const std::string& subject) const;
  // As in v1::EvaluationReport. Needs `covariates`.
  v1::Figures AddedValue() const;

  FoldSummary model;
  std::optional<double> chance_p_value = {};
  std::optional<FoldSummary> baseline = {};
  std::optional<FoldSummary> covariates = {};
};

}  // namespace milserve

#endif  // MILSERVE_CORE_EVALUATION_STANDING_H_
