#include <gtest/gtest.h>

#include <cmath>
#include <functional>

#include "core/base/logistic.h"
#include "core/jc2mil/concept_loss.h"
#include "core/member/logistic_regression.h"
#include "core/misboost/prototype_loss.h"
#include "core/preprocess/fit.h"
#include "core/preprocess/kmeans.h"
#include "core/preprocess/pca.h"
#include "core/selection/working_set.h"
#include "tests/core/samples.h"

namespace milserve {
namespace {

class Gradient : public testing::Test {
 protected:
  static void ExpectFiniteDifferences(Matrix at,
                                      const std::function<double(const Matrix&, Matrix&)>& loss) {
    constexpr float kStep = 5e-3F;
    Matrix gradient = at;
    Matrix unused = at;
    loss(at, gradient);
    double largest = 0;
    for (const float value : gradient.ToDense<float>())
      largest = std::max<double>(largest, std::abs(value));
    ASSERT_GT(largest, 1e-2);
    for (size_t k = 0; k < at.rows(); ++k) {
      for (size_t i = 0; i < at.columns(); ++i) {
        at.Row(k)[i] += kStep;
        const double above = loss(at, unused);
        at.Row(k)[i] -= 2 * kStep;
        const double below = loss(at, unused);
        at.Row(k)[i] += kStep;
        EXPECT_NEAR(gradient.Row(k)[i], (above - below) / (2 * kStep), largest / 100);
      }
    }
  }

  Random random_{3};
  // The third bag stands for one of 900 instances, and the rows span two blocks.
  const ScaledBags bags_{
      NoiseMatrix(140, 5, random_), {0, 1, 9, 125, 128, 140}, {1, 8, 900, 3, 12}};
  const BinaryLabels labels_ = BinaryLabels::Create({1, 0, 1, 0, 0}, true);
};

TEST_F(Gradient, OfJc2milConcepts) {
  jc2mil::ConceptLoss loss(bags_, labels_, {.gamma = 0.2, .power = 15}, 3);
  ExpectFiniteDifferences(NoiseMatrix(3, 5, random_), [&](const Matrix& at, Matrix& gradient) {
    return Must(loss.Evaluate(at, {{3, -2, 1}, 0.3}, gradient));
  });
}

TEST_F(Gradient, OfAMisBoostPrototype) {
  const std::vector<float> signs = {1, -1, 1, -1, -1};
  misboost::PrototypeLoss loss(bags_, signs, labels_.weights);
  ExpectFiniteDifferences(NoiseMatrix(1, 5, random_), [&](const Matrix& at, Matrix& gradient) {
    return loss.Evaluate(at, {2, -1}, 4, gradient);
  });
}

TEST(LogisticRegression, ReachesAZeroGradientFromAFarStart) {
  Random random(1);
  const Matrix x = NoiseMatrix(300, 2, random);
  std::vector<float> targets(300);
  for (size_t i = 0; i < 300; ++i) targets[i] = random.Uniform() < Sigmoid(2 * x.Row(i)[0] - 1);
  const LinearHead head =
      Must(FitLogistic(x.view(), targets, std::vector(300, 1.0F / 300), 0.01, {{-30, 30}, 9}));
  std::vector<double> gradient = {0.01 * head.weights[0], 0.01 * head.weights[1], 0};
  for (size_t i = 0; i < 300; ++i) {
    const double residual =
        Sigmoid(head.weights[0] * x.Row(i)[0] + head.weights[1] * x.Row(i)[1] + head.bias) -
        targets[i];
    for (size_t k = 0; k < 3; ++k) gradient[k] += residual * (k < 2 ? x.Row(i)[k] : 1) / 300;
  }
  for (const double value : gradient) EXPECT_NEAR(value, 0, 1e-5);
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
  const ColumnMoments moments = Must(ComputeMoments(bags));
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
  const Preprocessor none =
      Must(FitPreprocessor(views, Must(ComputeMoments(views)), {v1::SCALING_NONE}, Random(0)));
  std::vector<uint32_t> labels(20);
  for (size_t bag = 0; bag < 20; ++bag) labels[bag] = bag % 2;
  const ScaledBags set = Must(MakeWorkingSet(views, labels, 2, none, 20, Random(0)));
  ASSERT_EQ(set.rows().rows(), 400);
  for (size_t bag = 1; bag < 20; bag += 2) {
    EXPECT_NEAR(set.rows().Row(set.starts()[bag])[0], sample.values[bag][0], 0.05) << bag;
    EXPECT_NEAR(set.log_sizes()[bag], std::log(600), 1e-5);
  }
}

}  // namespace
}  // namespace milserve
