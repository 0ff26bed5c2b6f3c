#include <gtest/gtest.h>

#include <cmath>

#include "core/base/parallel.h"
#include "core/learners/misboost/learner.h"
#include "core/model/localize.h"
#include "core/selection/recipe.h"
#include "core/selection/search_space.h"
#include "core/selection/stacking.h"
#include "core/selection/trainer.h"
#include "tests/core/samples.h"

namespace milserve {
namespace {

constexpr char kSmallTuned[] = "jc2mil { concepts: 4 rounds: 3 } misboost { rounds: 8 starts: 12 }";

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
       {kSmallTuned, "algorithm: ALGORITHM_ATTENTION attention { epochs: 2 }",
        "recipe: RECIPE_PAPER pca: 4 jc2mil { concepts: 4 rounds: 2 }"}) {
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
    v1::ModelData model =
        Must(Must(Trainer::Create(data, Settings(kSmallTuned))).Train(std::span(all).first(30)));
    // They only tell copies, on a scale that the whole data set shares.
    model.clear_training_outlines();
    return model.SerializeAsString();
  };
  const std::string before = trained_on_first_thirty();
  for (size_t bag = 30; bag < 40; ++bag) {
    sample.labels[bag] = "1";
    sample.values[bag][0] = 1000;
  }
  EXPECT_TRUE(trained_on_first_thirty() == before);
}

std::vector<uint32_t> FiveFolds(size_t bags) {
  std::vector<uint32_t> folds(bags);
  for (size_t bag = 0; bag < bags; ++bag) folds[bag] = (bag + bag / 20) % 5;
  return folds;
}

// What a recipe is given, with made-up out-of-fold scores.
class Recipe : public testing::Test {
 protected:
  Findings With(std::span<const Validated> candidates) const {
    return {targets_, bags_, syllabus_, calibrator_, candidates};
  }

  const SampleBags sample_ = SampleBags::Make({.bags = 100});
  const DataSet data_ = sample_.Data();
  const Targets targets_ = Must(Targets::Find(data_));
  const BagIndexes bags_ = data_.All();
  const Syllabus syllabus_{targets_, bags_, FiveFolds(100), Weighting::kEven};
  const Calibrator calibrator_ = Must(Calibrator::Create(data_, targets_, bags_, {}));
};

TEST_F(Recipe, BlendDropsWeakCandidatesAndCalibratesTheRest) {
  Random random(0);
  const auto scores = [&](double signal) {
    Validated one{.candidate = {{}, misboost::MakeLearner({}), v1::ALGORITHM_MISBOOST},
                  .held_out = {{}}};
    for (const float noise : Noise(100, random)) {
      one.held_out[0].scores.push_back(noise +
                                       (one.held_out[0].scores.size() % 2 == 1 ? signal : -signal));
    }
    return one;
  };
  const Validated good = scores(1);
  const std::vector<Validated> candidates = {good, good, scores(0)};
  const ScorePlan plan = Must(Blend(With(candidates), {}))[0];
  ASSERT_EQ(plan.parts.size(), 2);
  EXPECT_NEAR(plan.parts[0].share, 0.5, 1e-3);
  // Two unit normals at -1 and 1 have log-odds of twice the value.
  EXPECT_NEAR(plan.calibration.slope * 2 * plan.parts[0].weight, 2, 0.6);
  EXPECT_NEAR(plan.calibration.intercept, 0, 0.4);
}

// Scores of many bags, which are the class plus noise.
class Weighing : public testing::Test {
 protected:
  std::vector<double> Scoring(double signal) {
    std::vector<double> scores;
    for (const float noise : Noise(kBags, random_))
      scores.push_back(noise + (scores.size() % 2 == 1 ? signal : -signal));
    return scores;
  }

  Stacking StackOf(const std::vector<std::vector<double>>& scores) const {
    std::vector<Column> columns(scores.size());
    for (size_t k = 0; k < columns.size(); ++k) columns[k].scores = scores[k];
    return Stack(columns, syllabus_, 0);
  }

  static constexpr size_t kBags = 1000;
  Random random_{0};
  const SampleBags sample_ = SampleBags::Make({.bags = kBags, .rows = 1});
  const DataSet data_ = sample_.Data();
  const Targets targets_ = Must(Targets::Find(data_));
  const Syllabus syllabus_{targets_, data_.All(), FiveFolds(kBags), Weighting::kEven};
};

TEST_F(Weighing, AWeakerCandidateJoinsOnlyIfItSeesSomethingElse) {
  const std::vector<double> best = Scoring(0.8);
  std::vector<double> blurred = Scoring(0);
  for (size_t bag = 0; bag < kBags; ++bag) blurred[bag] += best[bag];
  const std::vector<double> shares = StackOf({best, Scoring(0.45), blurred}).shares;
  EXPECT_NEAR(shares[1], 1.0 / 3, 0.07);
  EXPECT_EQ(shares[2], 0);
}

TEST_F(Weighing, AMixOfManyUselessCandidatesIsNotMistakenForAUsefulOne) {
  std::vector<std::vector<double>> useless(60);
  for (std::vector<double>& scores : useless) scores = Scoring(0);
  // Weights that had seen these bags would reach about five standard errors.
  EXPECT_LT(syllabus_.Merit(0, StackOf(useless).scores), 2);
}

TEST(Stacking, ARareClassDoesNotFavourAColumnForBeingFlatOnTheRest) {
  SampleBags sample = SampleBags::Make({.bags = 1000, .rows = 1, .features = 41, .classes = 20});
  for (std::string& label : sample.labels) label = label == "1" ? "1" : "0";
  const DataSet data = sample.Data();
  const Targets targets = Must(Targets::Find(data));
  const Syllabus syllabus(targets, data.All(), FiveFolds(1000), Weighting::kBalanced);
  Random random(0);
  // The first tells nearly all of the class from the rest. The second is sure of a half, and blind
  // to the other.
  std::vector<double> graded;
  std::vector<double> flat;
  for (const float noise : Noise(1000, random)) {
    const size_t bag = graded.size();
    graded.push_back(noise + (bag % 20 == 1 ? 3 : 0));
    flat.push_back(0.01 * random.Uniform() + (bag % 40 == 1));
  }
  EXPECT_GT(Stack(std::vector<Column>{{graded}, {flat}}, syllabus, 0).shares[0], 0.7);
}

TEST(Training, RunsTheOptionalCandidatesThatFitItsBudget) {
  const auto count = [](size_t bags) {
    const SampleBags sample = SampleBags::Make({.bags = bags, .rows = 8, .features = 60});
    const DataSet data = sample.Data();
    const std::vector<Candidate> all = Must(ListCandidates({}, data, Must(Targets::Find(data))));
    const std::vector<BagView> views = data.Views(data.All());
    WorkModel work(views, 5, 1);
    const std::vector<Candidate> run = Afford(all, {}, work);
    for (const v1::Algorithm family : {v1::ALGORITHM_JC2MIL, v1::ALGORITHM_MISBOOST})
      EXPECT_GT(std::ranges::count(run, family, &Candidate::family), 0);
    return all.size() - run.size();
  };
  EXPECT_EQ(count(40), 0);
  EXPECT_GT(count(5000), 0);
}

TEST(Training, TriesASecondScalingOnlyIfItDiffersFromTheFirst) {
  const auto tries_cosine = [](const SampleBags& sample) {
    return std::ranges::any_of(
        TrainOnAll(sample, "algorithm: ALGORITHM_WITNESS").card().candidates(),
        [](const v1::Candidate& one) { return one.description().ends_with("cosine"); });
  };
  SampleBags sample = SampleBags::Make({.features = 60, .shift = 1});
  EXPECT_FALSE(tries_cosine(sample));
  for (std::vector<float>& values : sample.values) {
    for (size_t i = 0; i < values.size(); i += 60) values[i] *= 100;
  }
  EXPECT_TRUE(tries_cosine(sample));
}

TEST_F(Recipe, ChooseBestKeepsTheLastStageWithinAStandardErrorOfTheFewestErrors) {
  // Ten errors in 100 have a standard error of three.
  HeldOutScores held_out;
  for (const size_t errors : {30, 10, 20, 12, 14}) {
    std::vector<double>& scores = held_out.stages.emplace_back();
    for (size_t bag = 0; bag < 100; ++bag)
      scores.push_back((bag % 2 == 1) == (bag >= errors) ? 1 : -1);
  }
  const Validated boosted{
      {{}, misboost::MakeLearner({.rounds = 5, .search_rounds = true}), v1::ALGORITHM_MISBOOST},
      {},
      {held_out}};
  const ScorePlan plan = ChooseBest(With({&boosted, 1}))[0];
  EXPECT_TRUE(plan.parts.at(0).learner->Describe().starts_with("MIS-Boost, 4 rounds"));
  EXPECT_EQ(plan.calibration.fitted, held_out.stages[3]);
}

TEST(Training, FindsARareClass) {
  SampleBags sample = SampleBags::Make({.bags = 200, .features = 21, .classes = 10, .shift = 4});
  for (std::string& label : sample.labels) label = label == "1" ? "rare" : "other";
  const v1::EvaluationReport report = CrossValidated(sample, kSmallTuned);
  EXPECT_EQ(report.classes(1), "rare");
  EXPECT_GE(report.figures().sensitivity().value(), 0.85);
  EXPECT_GE(report.figures().specificity().value(), 0.9);
}

TEST(Training, CopesWithTinyAndDegenerateData) {
  SampleBags tiny = SampleBags::Make({.bags = 4, .rows = 1, .features = 2});
  for (const char* settings : {"", "algorithm: ALGORITHM_ATTENTION", "recipe: RECIPE_PAPER",
                               "recipe: RECIPE_PAPER algorithm: ALGORITHM_JC2MIL"}) {
    for (const float unit : {1e-20F, 1.0F, 1e13F}) {
      SampleBags scaled = tiny;
      for (std::vector<float>& values : scaled.values) values = {values[0] * unit, 1};
      for (const char* scaling : {"", " scaling: SCALING_NONE"}) {
        const ModelPtr model =
            Must(Model::Create(TrainOnAll(scaled, std::string(settings) + scaling)));
        EXPECT_TRUE(Localize(*model, scaled.View(1)).ok()) << settings << unit;
      }
    }
    // Only one bag has other values than the rest, so an inner fold sees nothing vary.
    SampleBags flat = tiny;
    flat.values = {{0, 0}, {1, 0}, {0, 0, 0, 0}, {0, 0, 0, 0, 0, 0}};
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

}  // namespace
}  // namespace milserve
