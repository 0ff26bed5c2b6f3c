#include "core/learners/prototypes/learner.h"

#include <algorithm>

#include "core/base/parallel.h"
#include "core/learners/bag_scan.h"
#include "core/learners/prototypes/scorer.h"
#include "core/preprocess/kmeans.h"

namespace milserve {
namespace {

std::string WitnessesName(size_t outputs) { return absl::StrCat("witnesses ", outputs); }

// k-means reads no labels, so all folds, outputs and widths share it.
std::string CentresName(const StartPlan& plan) {
  return absl::StrCat("centres ", plan.centres, " ", plan.restarts, " ", plan.variant);
}

}  // namespace

Forecast PointLearner::Foresee(const FitSize& size) const {
  constexpr double kIterations = 20;
  const StartPlan plan = start();
  const double sampled = std::min({size.rows * size.columns, 2e4 * size.columns, 8e6});
  const double pass = size.instances * size.columns;
  const double scoring = pass * size.outputs * points() * kProductSeconds * !size.complete();
  Forecast forecast{.shared = {ForeseeWorkingSet(size)}};
  forecast.whole = size.outputs * (Work(size) + pass * kReadSeconds * !size.complete()) + scoring;
  forecast.validation =
      (size.folds - 1) * (size.outputs * Work(size) + size.rows * size.columns * kReadSeconds) +
      size.folds * scoring;
  forecast.shared[CentresName(plan)] = {
      sampled * plan.centres * plan.restarts * kIterations * kProductSeconds, 0};
  if (plan.witnesses > 0) {
    const double judges = std::min(size.bags, 3000.0);
    const double trials = WitnessTable::CountTrials(size.rows, size.columns);
    const double each = size.rows / size.bags * size.columns * kProductSeconds + 5e-8;
    forecast.shared[WitnessesName(size.outputs)] = {trials * judges * each, trials * judges};
  }
  const double most_points = std::max(points(), plan.centres + plan.witnesses);
  const double pooled = size.complete() ? 0 : 3 * size.bags * size.folds * size.outputs;
  forecast.scratch_floats = size.rows * size.columns +
                            most_points * (size.rows + 4 * size.bags + 40 * size.columns + pooled);
  forecast.model_floats = std::max(size.folds, 1.0) * size.outputs * points() * size.columns;
  return forecast;
}

absl::Status PointLearner::Prepare(Workspace& space, const Syllabus& syllabus,
                                   Progress progress) const {
  const StartPlan plan = start();
  MILSERVE_RETURN_IF_ERROR(space.PrepareWorkingSet(progress));
  MILSERVE_RETURN_IF_ERROR(space.Prepare<Matrix>(CentresName(plan), [&] {
    return plan.centres == 0 ? Matrix()
                             : KMeans(space.working_set().rows(), plan.centres, plan.restarts,
                                      space.random().Fork(0).Fork(plan.variant), progress);
  }));
  if (plan.witnesses == 0) return absl::OkStatus();
  return space.Prepare<WitnessTable>(WitnessesName(syllabus.outputs()), [&] {
    return WitnessTable::Create(space.working_set(), syllabus, space.random().Fork(1), progress);
  });
}

absl::Status PointLearner::Learn(const Workspace& space, const Syllabus& syllabus,
                                 const ScaledBags& bags, Lesson& lesson, Progress progress) const {
  const StartPlan plan = start();
  std::vector<uint32_t> ranked;
  if (plan.witnesses > 0) {
    ranked = space.Get<WitnessTable>(WitnessesName(syllabus.outputs()))
                 .Rank(syllabus, lesson.fold, lesson.output);
  }
  MILSERVE_ASSIGN_OR_RETURN(
      const Matrix first_points,
      AddWitnesses(space.Get<Matrix>(CentresName(plan)), space.working_set(), ranked,
                   plan.witnesses, space.random().Fork(2).Fork(plan.variant)));
  MILSERVE_ASSIGN_OR_RETURN(
      lesson.member,
      Fit(bags, *syllabus.MakeObjective(lesson.fold, lesson.output), first_points, progress));
  return absl::OkStatus();
}

absl::Status PointLearner::RefitHeads(const Workspace& space, const Syllabus& syllabus,
                                      std::span<Lesson> lessons, Progress progress) const {
  if (space.working_set().complete()) return absl::OkStatus();
  std::vector<PointMemberPtr> members;
  for (const Lesson& lesson : lessons) members.push_back(lesson.member);
  const auto scorer = std::make_shared<const PointScorer>(*space.preprocessor(), members);
  std::vector<BagTotals> totals(space.bags().size());
  MILSERVE_RETURN_IF_ERROR(BagScan(space.preprocessor(), {scorer})
                               .ForEachBag(
                                   space.bags(),
                                   [&](size_t bag, BagTotals own) { totals[bag] = std::move(own); },
                                   progress));
  return ParallelFor(lessons.size(), [&](size_t i) {
    Lesson& lesson = lessons[i];
    std::vector<Pooled> pooled;
    for (const uint32_t bag : syllabus.training(lesson.fold)) {
      pooled.push_back(scorer->View(totals[bag].states[0], totals[bag].rows, i));
    }
    MILSERVE_ASSIGN_OR_RETURN(
        lesson.member,
        Refit(*members[i], pooled, *syllabus.MakeObjective(lesson.fold, lesson.output), progress));
    return absl::OkStatus();
  });
}

absl::StatusOr<Trial> PointLearner::Validate(const Workspace& space, const Syllabus& syllabus,
                                             Progress progress) const {
  const size_t outputs = syllabus.outputs();
  std::vector<Lesson> lessons(syllabus.folds() * outputs);
  MILSERVE_RETURN_IF_ERROR(ParallelFor(syllabus.folds(), [&](size_t fold) {
    const ScaledBags bags = space.working_set().Take(syllabus.training(fold));
    return ParallelFor(outputs, [&](size_t output) {
      Lesson& lesson = lessons[fold * outputs + output] = {fold, output};
      return Learn(space, syllabus, bags, lesson, progress.Part(1.0 / lessons.size()));
    });
  }));
  MILSERVE_RETURN_IF_ERROR(RefitHeads(space, syllabus, lessons, progress));
  Trial trial;
  trial.members.resize(syllabus.folds());
  for (const Lesson& lesson : lessons) trial.members[lesson.fold].push_back(lesson.member->Save());
  return trial;
}

absl::StatusOr<Member> PointLearner::FitWhole(const Workspace& space, const Syllabus& syllabus,
                                              size_t output, Progress progress) const {
  Lesson lesson{syllabus.whole(), output};
  MILSERVE_RETURN_IF_ERROR(Learn(space, syllabus, space.working_set(), lesson, progress));
  MILSERVE_RETURN_IF_ERROR(RefitHeads(space, syllabus, {&lesson, 1}, progress));
  return lesson.member->Save();
}

}  // namespace milserve
