#include "core/evaluation/standing.h"

#include "core/base/status.h"
#include "core/evaluation/chance.h"

namespace milserve {

absl::StatusOr<Standing> Standing::Measure(const Targets& targets,
                                           std::span<const v1::SplitResult> results,
                                           Progress progress) {
  const v1::Task task = targets.outcome().task();
  const Folds folds = FoldsOf(results);
  MILSERVE_ASSIGN_OR_RETURN(FoldSummary own, FoldSummary::Create(task, folds, progress));
  Standing standing{std::move(own), ChancePValue(targets, folds)};
  if (const Folds simple = FoldsOf(results, &v1::SplitResult::baseline); !simple.empty()) {
    MILSERVE_ASSIGN_OR_RETURN(standing.baseline, FoldSummary::Create(task, simple, progress));
  }
  if (const Folds simple = FoldsOf(results, &v1::SplitResult::covariates_alone); !simple.empty()) {
    MILSERVE_ASSIGN_OR_RETURN(standing.covariates, FoldSummary::Create(task, simple, progress));
  }
  return standing;
}

bool Standing::BeatsChance() const {
  const std::optional<v1::Figure> main = model.Main();
  return main && ShownAboveChance(model.task(), *main, chance_p_value.value_or(1));
}

bool Standing::Beats(const FoldSummary& rival) const {
  const v1::Figures leads = model.Leads(rival);
  const v1::Figure* lead = model.task().main().In(leads);
  // A rival whose scores are all the same has no correlation.
  return BeatsChance() && (lead == nullptr || lead->low() > 0);
}

bool Standing::BagsMatter() const {
  if (!covariates || !BeatsChance()) return BeatsChance();
  const v1::Figures added = AddedValue();
  const v1::Figure* lead = model.task().main().In(added);
  // One-sided, as the test against chance is.
  return lead == nullptr || lead->p_value() / 2 < kSignificant;
}

std::vector<std::string> Standing::Verdicts(const std::string& subject) const {
  std::vector<std::string> verdicts;
  const std::optional<v1::Figure> own = model.Main();
  const auto add = [&](const std::optional<FoldSummary>& rival, const char* name) {
    const std::optional<v1::Figure> other = rival ? rival->Main() : std::nullopt;
    if (!own || !other) return;
    const FigureKind& kind = model.task().main();
    const bool clear = Beats(*rival);
    verdicts.push_back(absl::StrCat(
        subject, " is ", clear ? "better" : "no better", " than ", name,
        clear || own->value() <= other->value() ? "" : ", as far as these bags can tell", ": ",
        kind.title, " ", kind.Text(own->value()), " against ", kind.Text(other->value()), "."));
  };
  add(baseline, "the baseline, a linear model of the bags' means");
  add(covariates, "the covariates alone");
  return verdicts;
}

v1::Figures Standing::AddedValue() const {
  v1::Figures added = model.Leads(*covariates);
  // These say how well a model knows its limits, and not how much it knows.
  added.clear_calibration_error();
  added.clear_interval_coverage();
  added.clear_false_flag_rate();
  for (const FigureKind& kind : FigureKinds()) {
    const v1::Figure* lead = kind.In(added);
    if (lead != nullptr && lead->has_p_value() && (lead->value() > 0) != kind.higher_is_better)
      kind.Mutable(added).set_p_value(1);
  }
  return added;
}

}  // namespace milserve
