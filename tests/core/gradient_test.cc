// Every gradient against finite differences.
#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <numeric>

#include "core/learners/attention/batch_loss.h"
#include "core/learners/jc2mil/concept_loss.h"
#include "core/learners/misboost/prototype_loss.h"
#include "core/learners/search/detector.h"
#include "core/learners/witness/loss.h"
#include "tests/core/samples.h"

namespace milserve {
namespace {

void ExpectFiniteDifferences(Matrix at, const std::function<double(const Matrix&, Matrix&)>& loss,
                             float step = 5e-3F) {
  Matrix gradient = at;
  Matrix unused = at;
  loss(at, gradient);
  double largest = 0;
  for (const float value : gradient.ToDense<float>())
    largest = std::max<double>(largest, std::abs(value));
  ASSERT_GT(largest, 1e-3);
  for (size_t k = 0; k < at.rows(); ++k) {
    for (size_t i = 0; i < at.columns(); ++i) {
      at.Row(k)[i] += step;
      const double above = loss(at, unused);
      at.Row(k)[i] -= 2 * step;
      const double below = loss(at, unused);
      at.Row(k)[i] += step;
      EXPECT_NEAR(gradient.Row(k)[i], (above - below) / (2 * step), largest / 100);
    }
  }
}

// Under the objective of each task.
class Gradient : public testing::TestWithParam<v1::Task> {
 protected:
  static SampleBags MakeSample() {
    SampleBags sample = WithTask(SampleBags::Make({.bags = 8}), GetParam());
    // Three tied events and a tied censoring.
    if (GetParam() == v1::TASK_SURVIVAL) {
      sample.outcomes = {{3, 1}, {3, 1}, {3, 1}, {3, 0}, {1, 1}, {5, 0}, {9, 1}, {2, 0}};
    }
    return sample;
  }

  Random random_{3};
  // The third bag stands for one of 900 instances, and the rows span two blocks.
  const ScaledBags bags_{NoiseMatrix(150, 5, random_),
                         {0, 1, 9, 125, 128, 140, 143, 145, 150},
                         {1, 8, 900, 3, 12, 3, 2, 5}};
  const SampleBags sample_ = MakeSample();
  const DataSet data_ = sample_.Data();
  const Targets targets_ = Must(Targets::Find(data_));
  const size_t output_ = targets_.outputs() - 1;
  const Syllabus syllabus_{targets_,
                           data_.All(),
                           {0, 0, 1, 1, 2, 2, 0, 1},
                           Weighting::kBalanced,
                           {targets_.outputs(), {0.5, 0, -1, 0.2, 0, 0, 1, -0.3}}};
  const ObjectivePtr objective_ = syllabus_.MakeObjective(syllabus_.whole(), output_);
};

INSTANTIATE_TEST_SUITE_P(All, Gradient,
                         testing::Values(v1::TASK_CLASSES, v1::TASK_MULTILABEL, v1::TASK_REGRESSION,
                                         v1::TASK_SURVIVAL),
                         [](const auto& one) { return TaskName(one.param); });

TEST_P(Gradient, OfTheObjectiveWithItsCurvature) {
  constexpr double kStep = 1e-4;
  const std::vector<float> noise = Noise(8, random_);
  std::vector<double> scores(noise.begin(), noise.end());
  std::vector<double> gradient(8);
  std::vector<double> curvature(8);
  std::vector<double> unused(8);
  const double here = objective_->Evaluate(scores, gradient, curvature);
  for (size_t i = 0; i < 8; ++i) {
    scores[i] += kStep;
    const double above = objective_->Evaluate(scores, unused);
    scores[i] -= 2 * kStep;
    const double below = objective_->Evaluate(scores, unused);
    scores[i] += kStep;
    EXPECT_NEAR(gradient[i], (above - below) / (2 * kStep), 1e-8);
    EXPECT_NEAR(curvature[i], (above - 2 * here + below) / (kStep * kStep), 1e-6);
  }
}

TEST_P(Gradient, OfJc2milConcepts) {
  jc2mil::ConceptLoss loss(bags_, *objective_, {.gamma = 0.2, .power = 15}, 3);
  ExpectFiniteDifferences(NoiseMatrix(3, 5, random_), [&](const Matrix& at, Matrix& gradient) {
    return Must(loss.Evaluate(at, {{3, -2, 1}, 0.3}, gradient));
  });
}

TEST_P(Gradient, OfAMisBoostPrototype) {
  std::vector<float> targets(8);
  std::vector<float> weights(8);
  objective_->Boost(std::vector<double>(8), {}, targets, weights);
  misboost::PrototypeLoss loss(bags_, targets, weights);
  ExpectFiniteDifferences(NoiseMatrix(1, 5, random_), [&](const Matrix& at, Matrix& gradient) {
    return loss.Evaluate(at, {2, -1}, 4, gradient);
  });
}

TEST_P(Gradient, OfTheWitnessModel) {
  for (const bool lowers : {false, true}) {
    witness::WitnessLoss loss(bags_, syllabus_, output_,
                              {.penalty = 0.1, .temperature = 2, .lowers = lowers});
    ExpectFiniteDifferences(NoiseMatrix(3, 7, random_), [&](const Matrix& at, Matrix& gradient) {
      return Must(loss.Evaluate(at, gradient));
    });
  }
}

TEST_P(Gradient, OfEachPartOfTheAttentionNetwork) {
  const BagIndexes all = data_.All();
  attention::Parameters parameters = attention::ZeroParameters(5, 5, 3);
  for (Matrix& part : parameters) part = NoiseMatrix(part.rows(), part.columns(), random_);
  attention::BatchLoss loss(bags_, all, *objective_, 0.25);
  // Cox's loss does not depend on the bias.
  const size_t parts = GetParam() == v1::TASK_SURVIVAL ? attention::kBias : attention::kParts;
  for (size_t part = 0; part < parts; ++part) {
    SCOPED_TRACE(part);
    const auto through_part = [&](const Matrix& at, Matrix& gradient) {
      attention::Parameters moved = parameters;
      attention::Parameters whole = parameters;
      moved[part] = at;
      Random same_dropout(1);
      const double value = loss.Evaluate(attention::Network(moved), all, same_dropout, whole);
      gradient = whole[part];
      return value;
    };
    ExpectFiniteDifferences(parameters[part], through_part, 1e-3F);
  }
}

TEST(DetectorGradient, OfEachPartWithAndWithoutDoubt) {
  using search::Detector;
  Random random(5);
  const Matrix batch = NoiseMatrix(9, 5, random);
  const Detector::Parameters parameters = {NoiseMatrix(4, 5, random), NoiseMatrix(1, 4, random),
                                           NoiseMatrix(1, 4, random), NoiseMatrix(1, 1, random)};
  for (const double doubt : {0.0, 0.5}) {
    for (size_t part = 0; part < Detector::kParts; ++part) {
      const auto through_part = [&](const Matrix& at, Matrix& gradient) {
        Detector::Parameters moved = parameters;
        Detector::Parameters whole = parameters;
        moved[part] = at;
        const double value = Detector(moved).Evaluate(batch.view(), 3, doubt, whole);
        gradient = whole[part];
        return value;
      };
      ExpectFiniteDifferences(parameters[part], through_part, 1e-3F);
    }
  }
}

}  // namespace

}  // namespace milserve
