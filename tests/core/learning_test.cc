#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "core/base/logistic.h"
#include "core/base/statistics.h"
#include "core/learners/ranks.h"
#include "core/learners/summary/ridge_path.h"
#include "core/learners/working_set.h"
#include "core/model/classify.h"
#include "core/outcome/linear_fit.h"
#include "core/preprocess/fit.h"
#include "core/preprocess/kmeans.h"
#include "core/preprocess/pca.h"
#include "tests/core/samples.h"

namespace milserve {
namespace {

TEST(LogisticRegression, ReachesAZeroGradientFromAFarStart) {
  Random random(1);
  const Matrix x = NoiseMatrix(300, 2, random);
  std::vector<double> targets(300);
  for (size_t i = 0; i < 300; ++i) targets[i] = random.Uniform() < Sigmoid(2 * x.Row(i)[0] - 1);
  const LinearHead head = Must(
      FitLinear(x.view(), *LogisticObjective(targets, Weighting::kEven), 0.01, {{-30, 30}, 9}));
  std::vector<double> gradient = {0.01 * head.weights[0], 0.01 * head.weights[1], 0};
  for (size_t i = 0; i < 300; ++i) {
    const double residual =
        Sigmoid(head.weights[0] * x.Row(i)[0] + head.weights[1] * x.Row(i)[1] + head.bias) -
        targets[i];
    for (size_t k = 0; k < 3; ++k) gradient[k] += residual * (k < 2 ? x.Row(i)[k] : 1) / 300;
  }
  for (const double value : gradient) EXPECT_NEAR(value, 0, 1e-5);
}

TEST(RidgePath, ReachesAZeroGradientForEachPenaltyOnItsOwnRows) {
  Random random(4);
  const Matrix x = NoiseMatrix(40, 25, random);
  const std::vector<float> noise = Noise(40, random);
  const std::vector<double> y(noise.begin(), noise.end());
  std::vector<summary::RidgeProblem> problems(2, {std::vector<uint8_t>(40, 1), y});
  std::fill_n(problems[1].used.begin(), 22, 0);
  const std::vector<double> penalties = {1e-3, 2};
  const std::vector<Matrix> paths = Must(summary::SolveRidgePaths(x.view(), problems, penalties));
  for (size_t i = 0; i < 4; ++i) {
    const std::vector<uint8_t>& used = problems[i / 2].used;
    const float* const weights = paths[i / 2].Row(i % 2);
    std::vector<double> misses(40);
    Mean mean;
    for (size_t row = 0; row < 40; ++row) {
      mean.Add(misses[row] = std::inner_product(weights, weights + 25, x.Row(row), -y[row]),
               used[row]);
    }
    for (size_t k = 0; k < 25; ++k) {
      Mean gradient;
      for (size_t row = 0; row < 40; ++row)
        gradient.Add((misses[row] - *mean.Get()) * x.Row(row)[k], used[row]);
      EXPECT_NEAR(*gradient.Get() + penalties[i % 2] * weights[k], 0, 2e-5) << i;
    }
  }
}

TEST(Moments, PassOverGapsAndBoundStrayValuesButNotASparseFeature) {
  Random random(5);
  std::vector<float> values = Noise(3 * size_t{4000}, random);
  for (size_t row = 0; row < 4000; ++row) {
    if (row % 1000 == 0) values[3 * row] = -9999;
    values[3 * row + 1] = row % 2 == 0 ? NAN : values[3 * row + 1] + 50;
    values[3 * row + 2] = row % 100 == 0 ? 7 : 0;
  }
  const ColumnMoments moments =
      Must(ComputeMoments(std::vector{BagView(values, 3)}, Outliers::kBounded));
  EXPECT_NEAR(moments.mean[0], 0, 0.05);
  EXPECT_NEAR(moments.deviation[0], 1.1, 0.1);
  EXPECT_NEAR(moments.mean[1], 50, 0.05);
  EXPECT_NEAR(moments.deviation[1], 1, 0.05);
  EXPECT_NEAR(moments.mean[2], 0.07, 1e-5);
}

TEST(KMeans, FindsSeparateClustersAndShrinksToTheData) {
  Random random(2);
  Matrix rows = NoiseMatrix(300, 3, random);
  for (size_t i = 0; i < 300; ++i) rows.Row(i)[i % 3] += 20;
  const Matrix centres = Must(KMeans(rows, 3, 5, random));
  for (size_t i = 0; i < 3; ++i)
    EXPECT_NEAR(std::max({centres.Row(0)[i], centres.Row(1)[i], centres.Row(2)[i]}), 20, 0.4);
  EXPECT_EQ(Must(KMeans(Matrix(2, 3), 9, 1, random)).rows(), 2);
}

TEST(Pca, FindsTheWidestAxesEvenWithFewerRowsThanAxes) {
  Random random(3);
  Matrix rows = NoiseMatrix(2000, 40, random);
  for (size_t i = 0; i < 2000; ++i) {
    rows.Row(i)[31] *= 9;
    rows.Row(i)[4] *= 4;
    rows.Row(i)[7] += 100;
  }
  const Matrix axes = Must(PrincipalAxes(rows, 2, random));
  EXPECT_GT(std::abs(axes.Row(0)[31]), 0.99);
  EXPECT_GT(std::abs(axes.Row(1)[4]), 0.99);
  const std::vector<float> all =
      Must(PrincipalAxes(NoiseMatrix(3, 9, random), 9, random)).ToDense<float>();
  EXPECT_NEAR(std::inner_product(all.begin(), all.end(), all.begin(), 0.0), 9, 1e-3);
}

TEST(Scaling, EachHasItsUnitAndDropsConstantFeatures) {
  const std::vector<float> values = {0.1F, 10'001, 6, 0.1F, 9'999, -8};
  const std::vector<BagView> bags = {BagView(values, 3)};
  const ColumnMoments moments = Must(ComputeMoments(bags, Outliers::kCounted));
  const auto first_row = [&](v1::Scaling scaling) {
    const Preprocessor made = Must(FitPreprocessor(bags, moments, {scaling}, Random(0)));
    return Must(SampleInstances(bags, made, 2, Random(0))).Take(std::vector{0U}).ToDense<float>();
  };
  EXPECT_EQ(first_row(v1::SCALING_NONE), (std::vector<float>{1, 7}));
  EXPECT_EQ(first_row(v1::SCALING_ZSCORE), (std::vector<float>{1, 1}));
  for (const v1::Scaling scaling : {v1::SCALING_GLOBAL, v1::SCALING_COSINE}) {
    EXPECT_NEAR(first_row(scaling)[0], 0.2, 1e-6);
    EXPECT_NEAR(first_row(scaling)[1], 1.4, 1e-6);
  }
}

TEST(WorkingSet, KeepsALoneWitnessOfEveryBagAndItsTrueSize) {
  // A random 20 of 600 would keep one witness in thirty.
  const SampleBags sample = SampleBags::Make({.bags = 20, .rows = 600, .features = 24, .shift = 6});
  const DataSet data = sample.Data();
  const std::vector<BagView> views = data.Views(data.All());
  const Preprocessor none = Must(FitPreprocessor(
      views, Must(ComputeMoments(views, Outliers::kCounted)), {v1::SCALING_NONE}, Random(0)));
  std::vector<uint32_t> labels(20);
  for (size_t bag = 0; bag < 20; ++bag) labels[bag] = bag % 2;
  const ScaledBags set = Must(MakeWorkingSet(views, labels, 2, none, 20, Random(0)));
  ASSERT_EQ(set.rows().rows(), 400);
  for (size_t bag = 1; bag < 20; bag += 2) {
    EXPECT_NEAR(set.rows().Row(set.starts()[bag])[0], sample.values[bag][0], 0.05) << bag;
    EXPECT_NEAR(set.log_sizes()[bag], std::log(600), 1e-5);
  }
}

TEST(Ranks, AreSharedByEqualDistances) {
  const std::vector<float> distances = {3, 0, 1, 0, 3, 0, 2, 0};
  EXPECT_EQ(RanksOf(Matrix::FromDense<float>(distances, 2)).ToDense<float>(),
            (std::vector<float>{0.25, 0, -0.375, 0, 0.25, 0, -0.125, 0}));
}

TEST(WorkingSet, NearestRowsAreTheFirstAmongEquals) {
  const std::vector<float> values = {9, 2, 4, 3, 2, 7, 3, 3, 3, 3};
  const ScaledBags bags(Matrix::FromDense<float>(values, 1), {0, 5, 6, 10}, {5, 1, 4});
  const Floats point = PaddedCopy(std::vector{3.0F});
  EXPECT_EQ(bags.NearestRows(point.data(), 2), (std::vector<uint32_t>{1, 3, 5, 6, 7}));
  EXPECT_EQ(bags.NearestRows(point.data(), 5).size(), values.size());
}

TEST(WorkingSet, HeadsAreFittedAgainOnAllInstances) {
  // A quarter of each bag is in the working set, so there its mean similarities are far too low.
  const SampleBags sample =
      SampleBags::Make({.bags = 12, .rows = 64'000, .features = 2, .witnesses = 3000});
  const v1::ModelData data = TrainOnAll(
      sample,
      "recipe: RECIPE_PAPER jc2mil { concepts: 4 width: 2 rounds: 0 power: 1 restarts: 1 }");
  const ModelPtr model = Must(Model::Create(data));
  // A head with a free bias is at its optimum only if its probabilities add up to the positives.
  double total = 0;
  for (size_t bag = 0; bag < 12; ++bag) {
    const Classification answer = Must(Classify(*model, sample.View(bag)));
    EXPECT_EQ(answer.label, bag % 2);
    total += answer.probabilities[1];
  }
  EXPECT_NEAR(total, 6, 0.01);
}

}  // namespace
}  // namespace milserve
