#include "tests/core/coverage_trial.h"

#include <cmath>

#include "core/base/statistics.h"
#include "core/evaluation/hazard_ratios.h"
#include "core/evaluation/risk_groups.h"
#include "core/evaluation/standing.h"

namespace milserve {
namespace {

SimulatedStudy DrawUsable(const StudyDesign& design, Random& random) {
  while (true) {
    if (std::optional<SimulatedStudy> study = SimulatedStudy::Draw(design, random))
      return *std::move(study);
  }
}

// The Cox coefficient of the score, with its interval.
std::optional<v1::Figure> SlopeOfScore(const DataSet& data, const Folds& folds) {
  const std::vector<v1::HazardRatio> ratios = *FitHazardRatios(data, {}, folds);
  if (ratios.empty()) return std::nullopt;
  std::vector<double> risks;
  for (const v1::HeldOutPrediction* one : Pool(folds)) risks.push_back(one->risk());
  const double deviation = DeviationOf(risks) * std::sqrt(risks.size() / (risks.size() - 1.0));
  v1::Figure slope = ratios[0].ratio();
  slope.set_value(std::log(slope.value()) / deviation);
  slope.set_low(std::log(slope.low()) / deviation);
  slope.set_high(std::log(slope.high()) / deviation);
  return slope;
}

struct TrueFigures {
  TrueFigures(const StudyDesign& design, Random& random) {
    constexpr size_t kModels = 40;
    StudyDesign large = design;
    large.groups = design.grouping == StudyDesign::kSites ? 200 : 600;
    std::vector<v1::SplitResult> results(kModels);
    for (v1::SplitResult& result : results) {
      const SimulatedStudy teacher = DrawUsable(design, random);
      result = teacher.TestOn(DrawUsable(large, random), random);
    }
    model = Measure(design.task, FoldsOf(results));
    baseline = Measure(design.task, FoldsOf(results, &v1::SplitResult::baseline));
    if (design.task == v1::TASK_SURVIVAL)
      slope = SlopeOfScore(DrawUsable(design, random).data(), FoldsOf(results))->value();
  }

  static FigureValues Measure(v1::Task task, const Folds& folds) {
    const auto measure = [&](const Predictions& some) {
      return Measurer::Create(task, some)->Measure(std::vector<uint32_t>(some.size(), 1));
    };
    std::array<Mean, kFigureFields> means;
    for (const Predictions& fold : folds) {
      const FigureValues values = measure(fold);
      for (int field = 1; field < kFigureFields; ++field) means[field].Add(values[field]);
    }
    FigureValues truth;
    std::ranges::transform(means, truth.begin(), &Mean::Get);
    constexpr int kPooledField = v1::Figures::kCalibrationErrorFieldNumber;
    if (truth[kPooledField]) truth[kPooledField] = measure(Pool(folds))[kPooledField];
    return truth;
  }

  FigureValues model;
  FigureValues baseline;
  double slope = 0;
};

}  // namespace

Coverage MeasureCoverage(const StudyDesign& design, size_t runs, Random random) {
  const TrueFigures truth(design, random);
  Coverage coverage;
  const auto check = [&](const std::string& name, const v1::Figure* figure, double value) {
    if (figure != nullptr && figure->has_low())
      coverage.intervals[name].Add(figure->low() <= value && value <= figure->high());
  };
  const auto test = [&](const char* name, double p) {
    if (design.signal == 0) coverage.false_alarms[name].Add(p < kSignificant);
  };
  for (size_t run = 0; run < runs; ++run) {
    const SimulatedStudy study = DrawUsable(design, random);
    const std::vector<v1::SplitResult> results = study.Evaluate(random);
    const Standing standing = *Standing::Measure(study.targets(), results, {});
    const v1::Figures means = standing.model.Figures(FoldSummary::kMean);
    const v1::Figures pooled =
        design.cross_validated ? standing.model.Figures(FoldSummary::kPooled) : v1::Figures();
    const v1::Figures leads = standing.model.Leads(*standing.baseline);
    for (const FigureKind& kind : FigureKinds()) {
      const std::optional<double>& value = truth.model[kind.field];
      if (!value) continue;
      check(kind.key(), kind.In(means), *value);
      check("pooled " + kind.key(), kind.In(pooled), *value);
      check("difference " + kind.key(), kind.In(leads), *value - *truth.baseline[kind.field]);
    }
    const double chance = standing.chance_p_value.value_or(1);
    test("chance", chance);
    if (design.signal > 0) coverage.power.Add(chance < kSignificant);
    if (const v1::Figure* lead = standing.model.task().main().In(leads))
      test("difference", lead->p_value());
    if (design.task != v1::TASK_SURVIVAL) continue;
    v1::EvaluationReport report;
    WriteRiskGroups(FoldsOf(results), report);
    if (report.has_log_rank_p()) test("log-rank", report.log_rank_p());
    if (const std::optional<v1::Figure> slope = SlopeOfScore(study.data(), FoldsOf(results))) {
      check("hazard ratio", &*slope, truth.slope);
      test("hazard ratio", slope->p_value());
    }
  }
  return coverage;
}

}  // namespace milserve
