#include <gtest/gtest.h>

#include <cmath>

#include "core/base/statistics.h"
#include "core/evaluation/fold_summary.h"
#include "core/evaluation/folds.h"
#include "core/evaluation/metrics.h"
#include "core/evaluation/overlap.h"
#include "core/screening/screen.h"
#include "tests/core/coverage_trial.h"
#include "tests/core/samples.h"

namespace milserve {
namespace {

TEST(Folds, AreStratifiedKeepGroupsWholeAndRefuseASplitThatDoesNot) {
  SampleBags sample = SampleBags::Make({.bags = 120, .classes = 3});
  for (size_t bag = 0; bag < 120; ++bag) sample.groups.push_back(std::to_string(bag % 60));
  const DataSet data = sample.Data();
  const Targets targets = Must(Targets::Find(data));
  v1::FoldPlan asked;
  asked.set_repeats(2);
  const SplitPlan plan = Must(SplitPlan::Create(data, targets, asked, 7));
  ASSERT_EQ(plan.size(), 10);
  EXPECT_NE(plan.Get(0).test, plan.Get(5).test);
  for (size_t i = 0; i < plan.size(); ++i) {
    for (size_t k = 0; k < 3; ++k)
      EXPECT_EQ(std::ranges::count(targets.Values(k, plan.Get(i).test), 1.0), 8);
    EXPECT_EQ(data.CountGroups(plan.Get(i).test) + data.CountGroups(plan.Get(i).train), 60);
  }
  v1::FoldPlan given;
  v1::FoldAssignment& assignment = *given.add_assignments();
  for (size_t bag = 0; bag < 120; ++bag) assignment.add_folds(bag < 60 ? "" : "1");
  EXPECT_NE(SplitPlan::Create(data, targets, given, 0).status().message().find("divides group '0'"),
            std::string::npos);
}

TEST(Metrics, MatchValuesWorkedByHand) {
  const Ranking ranking(std::vector<double>{0.9, 0.5, 0.5, 0.1}, std::vector<uint8_t>{1, 0, 1, 0});
  EXPECT_DOUBLE_EQ(*ranking.Measure().auc, 3.5 / 4);
  EXPECT_DOUBLE_EQ(*ranking.Measure().average_precision, (1 + 2.0 / 3) / 2);
  EXPECT_DOUBLE_EQ(*ranking.Measure(std::vector{0U, 3U, 1U, 1U}).auc, 2.5 / 4);
  EXPECT_FALSE(ranking.Measure(std::vector{1U, 0U, 1U, 0U}).auc.has_value());
  CalibrationError error;
  error.Add(0.95, true);
  error.Add(1, false);
  error.Add(0.2, true, 2);
  EXPECT_DOUBLE_EQ(*error.Get(), (0.95 + 1.6) / 4);
}

TEST(Folds, KeepCopiesTogetherOrOutOfTraining) {
  SampleBags sample = SampleBags::Make({.bags = 40});
  for (size_t bag = 20; bag < 40; ++bag) {
    sample.values[bag] = sample.values[bag - 20];
    std::ranges::rotate(sample.values[bag], sample.values[bag].begin() + 14);
  }
  const DataSet data = Must(Screen(sample.Data(), Gaps::kRefused));
  ASSERT_EQ(data.CountGroups(data.All()), 20);
  v1::FoldPlan given;
  v1::FoldAssignment& assignment = *given.add_assignments();
  for (size_t bag = 0; bag < 40; ++bag) assignment.add_folds(bag < 8 ? "1" : "");
  const Split split = Must(SplitPlan::Create(data, Must(Targets::Find(data)), given, 0)).Get(0);
  EXPECT_EQ(split.test.size(), 8);
  EXPECT_EQ(split.train.size(), 24);
}

TEST(Overlap, IsFoundFromTheFileAloneWhichCannotTellAnyOneId) {
  const auto cohort = [](uint64_t seed, size_t first_patient) {
    SampleBags sample = SampleBags::Make({.seed = seed});
    for (size_t bag = 0; bag < 40; ++bag)
      sample.groups.push_back(absl::StrCat("P", first_patient + bag));
    return sample;
  };
  const ModelPtr model =
      Must(Model::Create(TrainOnAll(cohort(0, 0), "algorithm: ALGORITHM_WITNESS")));
  const auto find = [&](const SampleBags& sample, OverlapRules rules) {
    return FindNewBags(*model, Must(Screen(sample.Data(), Gaps::kRefused)), nullptr, rules);
  };
  EXPECT_TRUE(absl::IsFailedPrecondition(find(cohort(0, 100), {.other_cohort = true}).status()));
  EXPECT_TRUE(absl::IsFailedPrecondition(find(cohort(1, 20), {}).status()));
  EXPECT_EQ(Must(find(cohort(1, 20), {.other_cohort = true})).size(), 40);
  EXPECT_GE(Must(find(cohort(1, 20), {.leave_out_seen = true})).front(), 20);
  for (size_t first = 100; first < 900; first += 40)
    EXPECT_EQ(Must(find(cohort(1, first), {})).size(), 40);
}

TEST(Concordance, MatchesAllPairsWithTiesAndCopesWithManyBags) {
  Random random(2);
  std::vector<TimeToEvent> cases;
  std::vector<double> risks;
  std::vector<uint32_t> weights;
  for (size_t i = 0; i < 250'000; ++i) {
    cases.push_back({static_cast<double>(random.Below(20)), random.Below(3) > 0});
    risks.push_back(random.Below(9) - std::floor(cases.back().time / 3));
    weights.push_back(random.Below(3));
  }
  Mean plain;
  for (size_t i = 0; i < 300; ++i) {
    for (size_t j = 0; j < 300; ++j) {
      const bool known = cases[i].event && (cases[i].time < cases[j].time ||
                                            (cases[i].time == cases[j].time && !cases[j].event));
      plain.Add(risks[i] == risks[j] ? 0.5 : risks[i] > risks[j], known * weights[i] * weights[j]);
    }
  }
  EXPECT_NEAR(
      *Concordance(std::span(cases).first(300), std::span(risks).first(300)).Measure(weights),
      *plain.Get(), 1e-12);
  EXPECT_NEAR(*Concordance(cases, risks).Measure(weights), *plain.Get(), 0.04);
}

// Deals some predictions out to folds in turn. Those without a group get their own.
v1::Figures Summarize(v1::Task task, std::vector<v1::HeldOutPrediction> all, size_t count) {
  Folds folds(count);
  for (size_t i = 0; i < all.size(); ++i) {
    all[i].set_bag_index(i);
    if (!all[i].has_group()) all[i].set_group(i);
    folds[i % count].push_back(&all[i]);
  }
  const FoldSummary summary = Must(FoldSummary::Create(task, folds, {}));
  return summary.Figures(FoldSummary::kMean);
}

v1::HeldOutPrediction OfClass(bool truth, double probability) {
  v1::HeldOutPrediction one;
  one.set_true_class(truth);
  one.set_predicted_class(probability >= 0.5);
  one.add_probabilities(1 - probability);
  one.add_probabilities(probability);
  return one;
}

TEST(Intervals, DoNotDependOnTheFoldInWhichTheMissesFell) {
  std::vector<v1::HeldOutPrediction> all;
  all.reserve(40);
  for (size_t i = 0; i < 40; ++i)
    all.push_back(OfClass(i < 20, i >= 20 ? 0.1 : i % 5 == 0 && i < 15 ? 0.4 : 0.9));
  const v1::Figure sensitivity = Summarize(v1::TASK_CLASSES, all, 5).sensitivity();
  EXPECT_DOUBLE_EQ(sensitivity.value(), 0.85);
  EXPECT_NEAR(sensitivity.low(), 0.621, 0.005);
  EXPECT_NEAR(sensitivity.high(), 0.968, 0.005);
}

TEST(Intervals, CountEachShareInItsOwnGroups) {
  std::vector<v1::HeldOutPrediction> all;
  all.reserve(500);
  for (size_t i = 0; i < 500; ++i) {
    all.push_back(OfClass(i < 100, i < 80 || i >= 460 ? 0.9 : 0.1));
    if (i < 100) all.back().set_group(i / 10);
  }
  const v1::Figures figures = Summarize(v1::TASK_CLASSES, all, 1);
  // Clopper and Pearson's for 8 of 10, and for 360 of 400.
  EXPECT_NEAR(figures.sensitivity().low(), 0.444, 0.001);
  EXPECT_NEAR(figures.sensitivity().high(), 0.975, 0.001);
  EXPECT_NEAR(figures.specificity().low(), 0.866, 0.001);
  EXPECT_NEAR(figures.specificity().high(), 0.928, 0.001);
}

TEST(Intervals, StayWithinWhatIsPossibleOrAreAbsent) {
  Random random(3);
  for (size_t run = 0; run < 300; ++run) {
    std::vector<v1::HeldOutPrediction> all(2 + run % 14);
    for (v1::HeldOutPrediction& one : all) {
      one.add_truth(std::pow(random.Uniform(), 1 + run % 9));
      one.set_value(std::pow(random.Uniform(), 1 + run % 7));
      for (const double end : {0.0, 0.9}) one.add_interval(end);
    }
    const v1::Figures figures = Summarize(v1::TASK_REGRESSION, all, 1 + run % 2);
    EXPECT_EQ(figures.mae().has_low(), all.size() >= kLeastGroups);
    EXPECT_LE(std::max(figures.rmse().high(), figures.r2().high()), 1);
    EXPECT_GT(figures.r2().low(), -100);
  }
}

// tests/bench/coverage.cc has more designs, and the runs to hold each to 0.92.
TEST(Intervals, CoverTheTruthAndTestsKeepTheirLevel) {
  for (const v1::Task task : {v1::TASK_CLASSES, v1::TASK_REGRESSION, v1::TASK_SURVIVAL}) {
    for (const double signal : {0, 2}) {
      const Coverage found =
          MeasureCoverage({task, 1, 30, StudyDesign::kPatients, signal, true}, 200, Random(6));
      EXPECT_GE(found.intervals.size(), 6);
      for (const auto& [name, rate] : found.intervals)
        EXPECT_GE(rate.share(), 0.88) << name << ", " << signal;
      for (const auto& [name, rate] : found.false_alarms) EXPECT_LE(rate.share(), 0.09) << name;
      EXPECT_GE(found.power.hits, 4 * kSignificant * found.power.runs);
    }
  }
}

}  // namespace

}  // namespace milserve
