// Floors on generated bags of each kind.
#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "core/model/localize.h"
#include "tests/core/samples.h"

namespace milserve {
namespace {

// With their witnesses at the start of each bag of class 1.
std::vector<std::string> InstanceLabels(const SampleBags& sample, size_t witnesses) {
  std::vector<std::string> all;
  for (size_t bag = 0; bag < sample.values.size(); ++bag) {
    std::string& truth = all.emplace_back(sample.View(bag).rows(), '\0');
    if (bag % 2 == 1) std::fill_n(truth.begin(), witnesses, '\1');
  }
  return all;
}

TEST(Accuracy, OneWitnessIsFoundAndFlaggedWhicheverClassHasIt) {
  SampleBags sample = SampleBags::Make({.bags = 120, .rows = 30, .features = 16, .shift = 3.5});
  for (const char* with : {"A", "B"}) {
    for (size_t bag = 0; bag < 120; ++bag)
      sample.labels[bag] = bag % 2 == 1 ? with : with[0] == 'A' ? "B" : "A";
    const v1::EvaluationReport report = CrossValidated(sample, "", InstanceLabels(sample, 1));
    EXPECT_GE(report.figures().auc().value(), 0.95);
    EXPECT_LE(report.baseline().auc().value(), 0.85);
    EXPECT_GE(report.figures().instance_average_precision().value(), 0.9);
    EXPECT_LE(report.figures().false_flag_rate().value(), 0.12);
    EXPECT_GE(report.figures().flag_hit_rate().value(), 0.8);
    EXPECT_TRUE(report.verdicts(0).starts_with("The model is better"));
  }
}

TEST(Accuracy, AWitnessOfOneFeatureStandsOutInLargeBags) {
  // Every bag has an instance beyond three deviations.
  SampleBags sample = SampleBags::Make({.rows = 1000, .features = 3, .witnesses = 0});
  for (size_t bag = 0; bag < 40; ++bag)
    sample.values[bag][0] = (bag % 2 == 1 ? 7 : 4) + sample.values[bag][1] / 4;
  EXPECT_GE(
      CrossValidated(
          sample, "algorithm: ALGORITHM_SUMMARY scaling: SCALING_ZSCORE summary { landmarks: 0 }")
          .figures()
          .auc()
          .value(),
      0.98);
}

TEST(Accuracy, AShiftedProportionIsFound) {
  // Every bag has both kinds of instance, 30% or 50% of the second. The best AUC is 0.95.
  SampleBags sample = SampleBags::Make({.bags = 120, .rows = 60, .features = 16, .witnesses = 0});
  Random random(1);
  for (size_t bag = 0; bag < 120; ++bag) {
    for (size_t row = 0; row < 60; ++row) {
      if (random.Uniform() >= (bag % 2 == 1 ? 0.5 : 0.3)) continue;
      for (size_t i = 0; i < 4; ++i) sample.values[bag][16 * row + i] += 2;
    }
  }
  EXPECT_GE(CrossValidated(sample, "").figures().auc().value(), 0.92);
}

TEST(Accuracy, WideBagsWithAWitnessOrAShiftedProportionGetACheapModelThatFindsBoth) {
  constexpr size_t kFeatures = 512;
  constexpr size_t kRows = 40;
  SampleBags sample =
      SampleBags::Make({.bags = 160, .rows = kRows, .features = kFeatures, .witnesses = 0});
  for (size_t bag = 0; bag < 160; ++bag) {
    const auto shift = [&](size_t row, size_t first) {
      for (size_t i = first; i < first + 64; ++i) sample.values[bag][row * kFeatures + i] += 1.5F;
    };
    if (bag % 4 == 1) shift(0, 0);
    for (size_t row = 1; row < (bag % 4 == 3 ? 20 : 8) + bag % 7; ++row) shift(row, 64);
  }
  EXPECT_GE(CrossValidated(sample, "").figures().auc().value(), 0.97);
  const v1::ModelCard card = TrainOnAll(sample, "").card();
  EXPECT_GT(card.work_per_instance(), 16 * kFeatures);
  EXPECT_LT(card.work_per_instance(), 150 * kFeatures);
}

TEST(Accuracy, SparseCountsAreLearned) {
  // A post has a few of 100 words. A witness has four more, from a topic of 15.
  SampleBags sample = SampleBags::Make({.bags = 120, .rows = 25, .features = 100});
  Random random(2);
  for (size_t bag = 0; bag < 120; ++bag) {
    std::vector<float>& counts = sample.values[bag];
    std::ranges::fill(counts, 0);
    for (size_t word = 0; word < 100; ++word) ++counts[random.Below(counts.size())];
    for (size_t word = 0; bag % 2 == 1 && word < 4; ++word) ++counts[random.Below(15)];
  }
  const v1::Figures figures = CrossValidated(sample, "", InstanceLabels(sample, 1)).figures();
  EXPECT_GE(figures.auc().value(), 0.8);
  EXPECT_GE(figures.instance_average_precision().value(), 0.6);
}

TEST(Accuracy, EveryFamilyLearnsEveryTask) {
  const SampleBags sample = SampleBags::Make({.bags = 80, .witnesses = 2});
  for (const char* settings :
       {"algorithm: ALGORITHM_JC2MIL scaling: SCALING_ZSCORE jc2mil { concepts: 4 rounds: 3 }",
        "algorithm: ALGORITHM_MISBOOST scaling: SCALING_ZSCORE misboost { rounds: 8 starts: 12 }",
        "algorithm: ALGORITHM_SUMMARY summary { landmarks: 16 trees: 10 }",
        "algorithm: ALGORITHM_WITNESS",
        "algorithm: ALGORITHM_ATTENTION attention { hidden: 16 }"}) {
    SCOPED_TRACE(settings);
    const v1::Figures values =
        CrossValidated(WithTask(sample, v1::TASK_REGRESSION), settings).figures();
    EXPECT_GE(values.r2().value(), 0.75);
    EXPECT_NEAR(values.interval_coverage().value(), 0.9, 0.09);
    EXPECT_GE(
        CrossValidated(WithTask(sample, v1::TASK_SURVIVAL), settings).figures().c_index().value(),
        0.65);
    const v1::EvaluationReport labels =
        CrossValidated(WithTask(sample, v1::TASK_MULTILABEL), settings);
    EXPECT_GE(labels.targets(0).figures().auc().value(), 0.97);
    EXPECT_LE(labels.targets(1).figures().auc().low(), 0.5);
  }
}

TEST(Accuracy, ACovariateHasItsOwnTermAndTheBagAddsToIt) {
  SampleBags sample = WithTask(SampleBags::Make({.bags = 100}), v1::TASK_REGRESSION);
  sample.study.covariates.emplace_back().set_name("age");
  Random random(3);
  for (std::vector<double>& outcome : sample.outcomes) {
    const size_t age = 30 + random.Below(50);
    outcome[0] += 5.0 * age;
    sample.covariates.push_back({std::to_string(age)});
  }
  constexpr char kSettings[] = "algorithm: ALGORITHM_WITNESS";
  const v1::EvaluationReport report = CrossValidated(sample, kSettings);
  EXPECT_NEAR(report.covariates_alone().rmse().value(), 51, 5);
  EXPECT_LE(report.figures().rmse().value(), 25);
  const ModelPtr model = Must(Model::Create(TrainOnAll(sample, kSettings)));
  const Localization young = Must(Localize(*model, sample.View(1), {}, {}, {{"age", "40"}}));
  const Localization old = Must(Localize(*model, sample.View(1), {}, {}, {{"age", "60"}}));
  EXPECT_NEAR(old.covariate_terms[0] - young.covariate_terms[0], 100, 8);
  EXPECT_NEAR(old.base - young.base, old.covariate_terms[0] - young.covariate_terms[0], 1e-9);
  EXPECT_NEAR(std::accumulate(old.contributions.begin(), old.contributions.end(), old.base),
              *old.classification.value, 1e-3);
}

}  // namespace

}  // namespace milserve
