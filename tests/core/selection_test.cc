#include <gtest/gtest.h>

#include <map>
#include <set>

#include "core/base/parallel.h"
#include "core/misboost/learner.h"
#include "core/model/localize.h"
#include "core/selection/metrics.h"
#include "core/selection/report.h"
#include "core/selection/testing.h"
#include "core/selection/threshold.h"
#include "core/selection/trainer.h"
#include "tests/core/samples.h"

namespace milserve {
namespace {

constexpr char kSmallTuned[] = "jc2mil { concepts: 4 rounds: 3 } misboost { rounds: 8 starts: 12 }";

v1::EvaluationReport CrossValidated(const SampleBags& sample, const std::string& settings) {
  const DataSet data = sample.Data();
  const Trainer trainer = Must(Trainer::Create(data, Settings(settings)));
  const SplitPlan plan = Must(SplitPlan::Create(data, trainer.classes(), {}, 0));
  std::vector<v1::SplitResult> results;
  for (size_t i = 0; i < plan.size(); ++i) {
    const ModelPtr model = Must(Model::Create(Must(trainer.Train(plan.Get(i).train))));
    results.push_back(Must(TestModel(*model, data, trainer.classes(), plan.Get(i))));
  }
  return Must(MakeReport(data, trainer.classes(), results));
}

std::string Refusal(const SampleBags& sample, const std::string& settings) {
  const DataSet data = sample.Data();
  const absl::StatusOr<Trainer> trainer = Trainer::Create(data, Settings(settings));
  return std::string(
      (trainer.ok() ? trainer->Train(data.All()).status() : trainer.status()).message());
}

TEST(Training, EachRecipeLearnsTwoClassesAndThree) {
  for (const char* settings :
       {"recipe: RECIPE_PAPER misboost { max_rounds: 10 }",
        "recipe: RECIPE_PAPER jc2mil { concepts: 8 rounds: 3 }", kSmallTuned}) {
    for (const size_t classes : {2, 3}) {
      const v1::Figure accuracy =
          CrossValidated(SampleBags::Make({.bags = 60, .classes = classes}), settings)
              .figures()
              .accuracy();
      EXPECT_GE(accuracy.value(), 0.9) << settings;
      EXPECT_LT(accuracy.low(), accuracy.value());
    }
  }
}

TEST(Training, GivesTheSameFileOnAnyNumberOfThreadsAndAnotherForAnotherSeed) {
  const SampleBags sample = SampleBags::Make({.bags = 30, .rows = 30, .classes = 3});
  for (const char* settings :
       {kSmallTuned, "recipe: RECIPE_PAPER pca: 4 jc2mil { concepts: 4 rounds: 2 }"}) {
    const v1::ModelData alone = TrainOnAll(sample, settings);
    for (const size_t threads : {2, 5}) {
      ASSERT_TRUE(ThreadPool(threads)
                      .Run([&] {
                        EXPECT_TRUE(TrainOnAll(sample, settings).SerializeAsString() ==
                                    alone.SerializeAsString());
                        return absl::OkStatus();
                      })
                      .ok());
    }
    EXPECT_FALSE(
        TrainOnAll(sample, std::string(settings) + " seed: 1").scores(0).SerializeAsString() ==
        alone.scores(0).SerializeAsString());
  }
}

TEST(Training, ShuffledLabelsGiveChanceAndModestProbabilities) {
  SampleBags sample = SampleBags::Make({.bags = 200});
  const std::vector<uint32_t> order = Random(4).Sample(200, 200);
  for (size_t bag = 0; bag < 200; ++bag) sample.labels[bag] = std::to_string(order[bag] % 2);
  const v1::Figures figures = CrossValidated(sample, kSmallTuned).figures();
  EXPECT_NEAR(figures.auc().value(), 0.5, 0.12);
  EXPECT_NEAR(figures.accuracy().value(), 0.5, 0.1);
  EXPECT_NEAR(figures.brier_score().value(), 0.25, 0.02);
}

TEST(Training, NeverSeesTheBagsOfTheTestFold) {
  SampleBags sample = SampleBags::Make({});
  const auto trained_on_first_thirty = [&] {
    const DataSet data = sample.Data();
    const BagIndexes all = data.All();
    return Must(Must(Trainer::Create(data, Settings(kSmallTuned))).Train(std::span(all).first(30)))
        .SerializeAsString();
  };
  const std::string before = trained_on_first_thirty();
  for (size_t bag = 30; bag < 40; ++bag) {
    sample.labels[bag] = "1";
    sample.values[bag][0] = 1000;
  }
  EXPECT_TRUE(trained_on_first_thirty() == before);
}

TEST(Blend, DropsWeakCandidatesAndRanksInstancesByThoseWhosePeaksTellBagsApart) {
  const SampleBags sample = SampleBags::Make({.bags = 200});
  const DataSet data = sample.Data();
  const Classes classes = Must(Classes::Find(data));
  Random random(0);
  const auto scores = [&](double signal) {
    std::vector<double> values;
    for (const float noise : Noise(data.size(), random)) {
      values.push_back(noise + (values.size() % 2 == 1 ? signal : -signal));
    }
    return values;
  };
  const std::vector<double> good = scores(1.5);
  const OutOfFold held_out = {{{{good}, scores(1.5)}, {{good}, scores(0)}, {{scores(0)}, good}}};
  const BagIndexes bags = data.All();
  const ScorePlan plan = Must(Blend({classes, bags, std::vector<Candidate>(3), held_out}, {}))[0];
  ASSERT_EQ(plan.parts.size(), 2);
  EXPECT_DOUBLE_EQ(plan.parts[0].share, 0.5);
  EXPECT_NEAR(*plan.parts[0].instance_weight, 2 * plan.parts[0].weight, 1e-6);
  EXPECT_NEAR(*plan.parts[1].instance_weight, 0, 1e-6);
  // Two unit normals at -1.5 and 1.5 have log-odds of three times the value.
  EXPECT_NEAR(plan.slope * 2 * plan.parts[0].weight, 3, 0.7);
  EXPECT_NEAR(plan.intercept, 0, 0.3);
}

TEST(ChooseBest, KeepsTheLastStageWithinAStandardErrorOfTheFewestErrors) {
  const SampleBags sample = SampleBags::Make({.bags = 100});
  const DataSet data = sample.Data();
  const Classes classes = Must(Classes::Find(data));
  const BagIndexes bags = data.All();
  const std::vector<uint8_t> targets = classes.Targets(0, bags);
  // Ten errors in 100 have a standard error of three.
  HeldOutScores held_out;
  for (const size_t errors : {30, 10, 20, 12, 14}) {
    std::vector<double>& scores = held_out.stages.emplace_back();
    for (size_t bag = 0; bag < bags.size(); ++bag) {
      scores.push_back((targets[bag] == 1) == (bag >= errors) ? 1 : -1);
    }
  }
  const std::vector<Candidate> candidates = {{{}, misboost::MakeLearner({.rounds = 5})}};
  const ScorePlan plan = ChooseBest({classes, bags, candidates, {{held_out}}})[0];
  EXPECT_EQ(plan.parts.at(0).learner->points(), 4);
  EXPECT_EQ(plan.out_of_fold, held_out.stages[3]);
}

TEST(Training, FindsARareClass) {
  SampleBags sample = SampleBags::Make({.bags = 200, .features = 21, .classes = 10, .shift = 4});
  for (std::string& label : sample.labels) label = label == "1" ? "rare" : "usual";
  const v1::EvaluationReport report = CrossValidated(sample, kSmallTuned);
  EXPECT_EQ(report.classes(1), "rare");
  EXPECT_GE(report.figures().sensitivity().value(), 0.85);
  EXPECT_GE(report.figures().specificity().value(), 0.9);
}

TEST(Training, CopesWithTinyAndDegenerateData) {
  SampleBags tiny = SampleBags::Make({.bags = 4, .rows = 1, .features = 2});
  for (const char* settings :
       {"", "recipe: RECIPE_PAPER", "recipe: RECIPE_PAPER algorithm: ALGORITHM_JC2MIL"}) {
    for (const float unit : {1e-20F, 1.0F, 1e13F}) {
      SampleBags scaled = tiny;
      for (std::vector<float>& values : scaled.values) values = {values[0] * unit, 1};
      for (const char* scaling : {"", " scaling: SCALING_NONE"}) {
        const ModelPtr model =
            Must(Model::Create(TrainOnAll(scaled, std::string(settings) + scaling)));
        EXPECT_TRUE(Localize(*model, scaled.View(1)).ok()) << settings << unit;
      }
    }
    // Only one bag differs from the rest, so an inner fold sees nothing vary.
    SampleBags flat = tiny;
    flat.values = {{0, 0}, {1, 0}, {0, 0}, {0, 0}};
    EXPECT_TRUE(Model::Create(TrainOnAll(flat, settings)).ok());
  }
}

TEST(Training, SaysWhyItRefuses) {
  const auto says = [](const std::string& message, const char* words) {
    return message.find(words) != std::string::npos;
  };
  SampleBags sample = SampleBags::Make({.bags = 6});
  EXPECT_PRED2(says, Refusal(SampleBags::Make({.classes = 1}), ""), "at least two classes");
  EXPECT_PRED2(says, Refusal(sample, "inner_folds: 4"), "has 3 bags, fewer than the 4 folds");
  EXPECT_PRED2(says, Refusal(sample, "jc2mil { concepts: 0 }"),
               "concepts is 0; use a value from 1 to 1000");
  EXPECT_PRED2(says, Refusal(sample, "jc2mil { gamma: nan }"), "gamma is nan");
  EXPECT_PRED2(says, Refusal(sample, "pca: 8"), "pca is 8");
  EXPECT_PRED2(says, Refusal(sample, "positive_class: 'x'"), "neither '0' nor '1'");
  EXPECT_PRED2(says, Refusal(sample, "algorithm: ALGORITHM_MISBOOST jc2mil { concepts: 3 }"),
               "not in use");
  sample.values[4][9] = NAN;
  EXPECT_PRED2(says, Refusal(sample, ""), "bag '4': row 2, column 3");
  for (std::vector<float>& values : sample.values) std::ranges::fill(values, 3);
  EXPECT_PRED2(says, Refusal(sample, ""), "every feature is constant");
}

TEST(Training, ReportsProgressStopsOnRequestAndKeepsToATimeBudget) {
  const SampleBags sample = SampleBags::Make({});
  const DataSet data = sample.Data();
  const Trainer trainer = Must(Trainer::Create(data, Settings(kSmallTuned)));
  Monitor monitor;
  const v1::ModelData full = Must(trainer.Train(data.All(), Progress(monitor)));
  EXPECT_NEAR(monitor.done(), 1, 1e-6);
  monitor.Cancel();
  EXPECT_TRUE(absl::IsCancelled(trainer.Train(data.All(), Progress(monitor)).status()));
  EXPECT_LT(TrainOnAll(sample, "time_budget_seconds: 0.001").card().candidates_size(),
            full.card().candidates_size());
}

TEST(Classes, ThePositiveOneIsNamedOrConventionalOrRarer) {
  SampleBags sample = SampleBags::Make({.bags = 3});
  const auto positive = [&](const char* common, const char* rare, const char* named = "") {
    sample.labels = {common, rare, common};
    return Must(Classes::Find(sample.Data(), named)).names[1];
  };
  EXPECT_EQ(positive("tumour", "normal"), "normal");
  EXPECT_EQ(positive("tumour", "normal", "tumour"), "tumour");
  EXPECT_EQ(positive("YES", "no"), "YES");
  EXPECT_EQ(positive("1", "2"), "1");
}

TEST(Folds, AreStratifiedKeepGroupsWholeAndRefuseASplitThatDoesNot) {
  SampleBags sample = SampleBags::Make({.bags = 120, .classes = 3});
  for (size_t bag = 0; bag < 120; ++bag) sample.groups.push_back(std::to_string(bag % 60));
  const DataSet data = sample.Data();
  const Classes classes = Must(Classes::Find(data));
  v1::FoldPlan asked;
  asked.set_repeats(2);
  const SplitPlan plan = Must(SplitPlan::Create(data, classes, asked, 7));
  ASSERT_EQ(plan.size(), 10);
  EXPECT_NE(plan.Get(0).test, plan.Get(5).test);
  for (size_t i = 0; i < plan.size(); ++i) {
    EXPECT_EQ(classes.Count(plan.Get(i).test), (std::vector<size_t>{8, 8, 8}));
    EXPECT_EQ(data.CountGroups(plan.Get(i).test) + data.CountGroups(plan.Get(i).train), 60);
  }
  v1::FoldPlan given;
  v1::FoldAssignment& assignment = *given.add_assignments();
  for (size_t bag = 0; bag < 120; ++bag) assignment.add_folds(bag < 60 ? "" : "1");
  EXPECT_NE(SplitPlan::Create(data, classes, given, 0).status().message().find("divides group '0'"),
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

TEST(Threshold, ReachesTheTargetSensitivityOutOfFold) {
  const std::vector<uint8_t> positive = {1, 1, 0, 1, 1};
  const std::vector<double> scores = {3, -2, 1, 0, 2};
  EXPECT_DOUBLE_EQ(
      ChooseThreshold(Settings("target_sensitivity: 0.75"), positive, scores).probability(), 0.5);
  EXPECT_NEAR(ChooseThreshold(Settings("target_sensitivity: 0.76"), positive, scores).probability(),
              0.1192, 1e-4);
}

}  // namespace
}  // namespace milserve
