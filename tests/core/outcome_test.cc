#include <gtest/gtest.h>

#include <cmath>

#include "core/base/statistics.h"
#include "core/outcome/covariates.h"
#include "core/outcome/linear_fit.h"
#include "core/outcome/targets.h"
#include "core/outcome/threshold.h"
#include "tests/core/samples.h"

namespace milserve {
namespace {

std::vector<TimeToEvent> TiedTimes() {
  return {{2, true},   {2, true},   {2, false}, {3, true},  {5, true}, {5, true},
          {5, true},   {5, false},  {7, false}, {8, true},  {8, true}, {10, true},
          {10, false}, {12, false}, {12, true}, {15, false}};
}

// The expected figures of these two are those of statsmodels 0.13: PHReg with Efron's ties, and
// SurvfuncRight.
TEST(Cox, GivesTheCoefficientsAndLikelihoodOfAReferenceFit) {
  const std::vector<float> x = {1.5, 1, 0.5,  0, -0.25, 1,  1,     1,    0.75, 0,     -0.5,
                                1,   2, 0,    0, 0,     -1, 1,     0.25, 1,    -0.75, 0,
                                0.5, 0, -1.5, 0, -0.5,  1,  -1.25, 0,    -2,   0};
  const ObjectivePtr objective = CoxObjective(TiedTimes());
  const LinearHead head = Must(FitLinear(Matrix::FromDense<float>(x, 2).view(), *objective, 0, {}));
  EXPECT_NEAR(head.weights[0], 1.06370665, 1e-4);
  EXPECT_NEAR(head.weights[1], 0.36168255, 1e-4);
  std::vector<double> scores(16);
  std::vector<double> gradient(16);
  for (size_t i = 0; i < 16; ++i)
    scores[i] = head.weights[0] * x[2 * i] + head.weights[1] * x[2 * i + 1];
  // The loss is a quarter of minus the log-likelihood for each of the 10 events.
  EXPECT_NEAR(-40 * objective->Evaluate(scores, gradient), -16.69918185, 1e-6);
}

TEST(KaplanMeier, GivesTheCurveOfAReferenceFit) {
  std::vector<RiskStep> steps = KaplanMeier(TiedTimes());
  std::erase_if(steps, [](const RiskStep& step) { return step.events == 0; });
  const std::vector<double> survival = {0.875,      0.80769231, 0.60576923,
                                        0.43269231, 0.34615385, 0.23076923};
  const std::vector<size_t> at_risk = {16, 13, 12, 7, 5, 3};
  ASSERT_EQ(steps.size(), 6);
  for (size_t i = 0; i < 6; ++i) {
    EXPECT_NEAR(steps[i].survival, survival[i], 1e-8);
    EXPECT_EQ(steps[i].at_risk, at_risk[i]);
  }
}

TEST(Survival, CurvesAndBrierScoresAreTrueToASimulatedCohortWhateverTheCensoring) {
  constexpr size_t kCases = 20'000;
  Random random(1);
  std::vector<double> risks;
  std::vector<TimeToEvent> whole;
  std::vector<TimeToEvent> censored;
  for (size_t i = 0; i < kCases; ++i) {
    const double time =
        -std::log1p(-random.Uniform()) * 10 / std::exp(risks.emplace_back(i % 3 - 1.0));
    const double end = 40 * random.Uniform();
    whole.push_back({time, true});
    censored.push_back({std::min(time, end), time <= end});
  }
  const v1::SurvivalTable table = FitSurvivalTable(censored, risks);
  const std::vector<double> curve = SurvivalCurve(table, 1);
  for (int i = 0; i < table.times_size(); ++i) {
    EXPECT_NEAR(curve[i], std::exp(-table.times(i) / 10 * std::exp(1)), 0.02);
  }
  const auto score = [&](const std::vector<TimeToEvent>& cohort, TimeSpan span) {
    const IntegratedBrier brier = *IntegratedBrier::Create(cohort, span);
    Mean mean;
    for (size_t i = 0; i < kCases; ++i) mean.Add(brier.Of(table, risks[i], cohort[i]));
    return *mean.Get();
  };
  const TimeSpan span = SpanOfEvents(censored);
  const double weighted = score(censored, span);
  const double plain = score(whole, span);

  // A shorter follow-up shortens the span, and changes nothing within it.
  const auto changed = [&](double factor, double end) {
    std::vector<TimeToEvent> cases = censored;
    for (auto& [time, event] : cases) {
      event = event && time <= end;
      time = factor * std::min(time, end);
    }
    return cases;
  };
  EXPECT_EQ(IntegratedBrier::Create(changed(1, 6), span)->span().last, 6);
  EXPECT_NEAR(score(changed(1, 6), span), score(whole, {span.first, 6}), 0.003);
  EXPECT_FALSE(IntegratedBrier::Create(changed(1, span.first / 2), span).has_value());
  for (const double end : {1.0, 6.0, 100.0})
    EXPECT_TRUE(CheckTimeUnit(table, changed(1, end), risks).ok());
  for (const double factor : {1 / 365.0, 1 / 12.0, 12.0, 30.4})
    EXPECT_FALSE(CheckTimeUnit(table, changed(factor, 100), risks).ok()) << factor;
  EXPECT_GT(plain, 0.1);
  EXPECT_NEAR(weighted, plain, 0.003);
}

TEST(Classes, NamesDecideThePositiveOneAndCountsNever) {
  SampleBags sample = SampleBags::Make({.bags = 3});
  const std::vector<std::pair<const char*, const char*>> decided = {
      {"tumour", "normal"},
      {"Case", "Control"},
      {"YES", "no"},
      {"2", "1"},
      {"10", "9"},
      {"1", "-1"},
      {"LUAD", "healthy"},
      {"cancer", "x"},
      {"ER+", "ER-"},
      {"MUT", "WT"},
      {"abnormal", "normal"},
      {"tumor", "tumor_free"},
      {"responder", "nonresponder"},
      {"T", "N"},
      {"HER2 positive", "HER2 negative"},
      {"not normal", "normal"}};
  for (const auto& [positive, negative] : decided) {
    for (const char* common : {positive, negative}) {
      sample.labels = {positive, negative, common};
      const Classes classes = Must(Classes::Find(sample.Data()));
      EXPECT_EQ(classes.names[1], positive);
      EXPECT_FALSE(classes.arbitrary) << positive;
      EXPECT_EQ(Must(Classes::Find(sample.Data(), negative)).names[1], negative);
    }
  }
  for (const auto& [first, second] : {std::pair("A", "B"),
                                      {"a", "B"},
                                      {"F", "M"},
                                      {"cohort 1", "cohort 2"},
                                      {"non-musk", "musk"}}) {
    for (const char* common : {first, second}) {
      sample.labels = {first, second, common};
      const Classes classes = Must(Classes::Find(sample.Data()));
      EXPECT_EQ(classes.names[1], second);
      EXPECT_TRUE(classes.arbitrary) << first;
    }
  }
}

TEST(Classes, SpellingsAreOneAndAMissingLabelIsNone) {
  SampleBags sample = SampleBags::Make({.bags = 5});
  sample.labels = {"1.0", "1", "Tumour ", "tumour", "tumour"};
  EXPECT_EQ(Must(Classes::Find(sample.Data(), "TUMOUR")).names,
            (std::vector<std::string>{"1", "tumour"}));
  sample.labels[2] = "N/A";
  EXPECT_TRUE(Says(Classes::Find(sample.Data()).status(), "'2: N/A'"));
}

TEST(Targets, SayWhyThereIsNothingToLearn) {
  const auto refusal = [](v1::Task task, const std::vector<double>& first,
                          const std::vector<double>& rest) {
    SampleBags sample = WithTask(SampleBags::Make({.bags = 4}), task);
    sample.outcomes = {first, rest, rest, rest};
    return Targets::Find(sample.Data()).status();
  };
  EXPECT_TRUE(Says(refusal(v1::TASK_SURVIVAL, {1, 0}, {2, 0}), "no bag has an event"));
  EXPECT_TRUE(Says(refusal(v1::TASK_SURVIVAL, {-1, 1}, {2, 0}), "bag '0': its time is negative"));
  EXPECT_TRUE(Says(refusal(v1::TASK_SURVIVAL, {1, 2}, {2, 0}), "its event is 2"));
  EXPECT_TRUE(Says(refusal(v1::TASK_REGRESSION, {3}, {3}), "'y' is constant"));
  EXPECT_TRUE(Says(refusal(v1::TASK_REGRESSION, {NAN}, {3}), "its 'y' is nan"));
  EXPECT_TRUE(Says(refusal(v1::TASK_MULTILABEL, {1, NAN}, {0, 1}),
                   "'noise' is constant: it has one class"));
}

TEST(Covariates, AreCentredAndNeverTakenForZero) {
  SampleBags sample = SampleBags::Make({.bags = 4});
  sample.study.covariates.resize(2);
  sample.study.covariates[0].set_name("age");
  sample.study.covariates[1].set_name("sex");
  sample.covariates = {{"40", "f"}, {"60", "F"}, {"NA", "m"}, {"50", "f"}};
  const DataSet data = sample.Data();
  v1::ModelSignature model;
  for (const v1::Covariate& covariate : Must(FitCovariates(data, data.All())))
    *model.add_covariates() = covariate;
  EXPECT_EQ(Must(EncodeCovariates(model, {{"AGE", "53"}, {"sex", "M"}})).columns,
            (std::vector{3.0, -0.75, 0.75}));
  EXPECT_TRUE(Says(EncodeCovariates(model, {{"sex", "m"}}).status(), "needs the covariate 'age'"));
  EXPECT_TRUE(Says(EncodeCovariates(model, {{"age", "1"}, {"sex", "x"}}).status(), "category 'x'"));
  EXPECT_TRUE(
      Says(EncodeCovariates(model, {{"age", ""}, {"sex", "m"}}).status(), "--missing impute"));
  model.set_imputes(true);
  EXPECT_EQ(Must(EncodeCovariates(model, {{"age", ""}, {"sex", "m"}})).imputed, 1);
}

TEST(Threshold, ReachesTheTargetSensitivityOutOfFold) {
  const std::vector<double> scores = {3, 2, 0, -2};
  EXPECT_DOUBLE_EQ(AskedThreshold(Settings("target_sensitivity: 0.6"), scores)->probability(), 0.5);
  EXPECT_NEAR(AskedThreshold(Settings("target_sensitivity: 0.61"), scores)->probability(), 0.1192,
              1e-4);
}

TEST(Threshold, PromisesNoMoreThanItsPositiveGroupsAllow) {
  const std::vector<double> scores(30, 1.0);
  const auto method = [&](const char* settings, size_t groups) {
    return AskedThreshold(Settings(settings), scores, groups)->method();
  };
  EXPECT_NE(method("target_sensitivity: 0.95", 30).find("sensitivity of 0.95"), std::string::npos);
  EXPECT_NE(method("target_sensitivity: 0.95", 15).find("sensitivity of 0.94"), std::string::npos);
  EXPECT_EQ(method("target_sensitivity: 0.99", 30).find("0.99"), std::string::npos);
}

}  // namespace

}  // namespace milserve
