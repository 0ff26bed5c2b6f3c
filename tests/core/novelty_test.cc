#include <cmath>
#include <functional>

#include "core/bags/extraction.h"
#include "core/model/classify.h"
#include "core/novelty/rule_outs.h"
#include "google/protobuf/text_format.h"
#include "gtest/gtest.h"
#include "tests/core/samples.h"

namespace milserve {
namespace {

using BagShape = SampleBags::Shape;

struct Statuses {
  double unfamiliar = 0;
  double uncertain = 0;
  double refused = 0;
  double mean_novelty = 0;
  // The share whose true class was ruled out.
  double missed = 0;
};

Statuses StatusesOf(const Model& model, BagShape shape, float (*edit)(float) = nullptr) {
  shape.seed = 99;
  SampleBags sample = SampleBags::Make(shape);
  Statuses shares;
  const double each = 1.0 / shape.bags;
  for (size_t bag = 0; bag < shape.bags; ++bag) {
    for (float& value : sample.values[bag]) value = edit != nullptr ? edit(value) : value;
    const Prediction answer = Must(Predict(model, sample.View(bag)));
    shares.unfamiliar += answer.status == kStatusUnfamiliar ? each : 0;
    shares.uncertain += answer.status == kStatusUncertain ? each : 0;
    shares.refused += answer.out_of_range.ok() ? 0 : each;
    shares.mean_novelty += answer.novelty.value() * each;
    const size_t truth = Must(model.FindClass(sample.labels[bag]));
    shares.missed += std::ranges::count(answer.possible, truth) == 0 ? each : 0;
  }
  return shares;
}

ModelPtr TrainedOn(const BagShape& shape) {
  return Must(Model::Create(TrainOnAll(SampleBags::Make(shape), "algorithm: ALGORITHM_WITNESS")));
}

TEST(Novelty, IsAShareForNewBagsAndHighForOtherUnits) {
  for (const size_t features : {2, 16, 150}) {
    SCOPED_TRACE(features);
    const ModelPtr model = TrainedOn({.bags = 120, .rows = 40, .features = features});
    const BagShape fresh = {.bags = 400, .rows = 40, .features = features};
    const Statuses same = StatusesOf(*model, fresh);
    EXPECT_LT(same.unfamiliar, 0.06);
    EXPECT_EQ(same.refused, 0);
    EXPECT_NEAR(same.mean_novelty, 0.5, 0.12);
    EXPECT_GT(
        StatusesOf(*model, fresh, [](float x) { return std::log(std::abs(x) + 1e-3F); }).unfamiliar,
        0.9);
    EXPECT_GT(StatusesOf(*model, fresh, [](float x) { return x * 30; }).refused, 0.95);
    EXPECT_GT(StatusesOf(*model, fresh, [](float x) { return x - 4; }).refused, 0.95);
    if (features == 2) continue;
    EXPECT_GT(StatusesOf(*model, fresh, [](float x) { return x / 2; }).unfamiliar, 0.95);
  }
}

TEST(Novelty, SparesBagsOfAnySizeWithAnyShareOfWitnesses) {
  const ModelPtr model = TrainedOn({.bags = 100, .rows = 200, .features = 48, .shift = 6});
  const std::pair<size_t, size_t> rows_and_witnesses[] = {
      {20, 1}, {20, 5}, {200, 60}, {200, 200}, {2'000, 1}, {20'000, 1}, {20'000, 5'000}};
  for (const auto& [rows, witnesses] : rows_and_witnesses) {
    SCOPED_TRACE(absl::StrCat(witnesses, " of ", rows));
    const size_t bags = rows > 2'000 ? 6 : 100;
    const Statuses found = StatusesOf(
        *model, {.bags = bags, .rows = rows, .features = 48, .witnesses = witnesses, .shift = 6});
    EXPECT_LT(found.unfamiliar, 0.05);
    EXPECT_EQ(found.refused, 0);
  }
}

TEST(Novelty, DoesNotDependOnHowABagIsCut) {
  const ModelPtr model = TrainedOn({.rows = 300});
  const SampleBags sample = SampleBags::Make({.bags = 5, .rows = 9'000, .seed = 4});
  for (size_t bag = 0; bag < 5; ++bag) {
    BagScorer pieces(*model);
    for (size_t row = 0; row < 9'000; row += 45)
      ASSERT_TRUE(pieces.Add(sample.View(bag).Rows(row, 45)).ok());
    EXPECT_EQ(Must(pieces.Finish()).novelty, Must(Predict(*model, sample.View(bag))).novelty);
  }
}

TEST(Novelty, AModelWithAMisshapenScaleDoesNotLoad) {
  const v1::ModelData sound = TrainOnAll(SampleBags::Make({}), "algorithm: ALGORITHM_WITNESS");
  const std::function<void(v1::NoveltyScale&)> faults[] = {
      [](auto& scale) { scale.mutable_axes()->RemoveLast(); },
      [](auto& scale) { scale.mutable_shifts()->RemoveLast(); },
      [](auto& scale) { scale.clear_held_out(); }, [](auto& scale) { scale.set_variances(0, 0); },
      [](auto& scale) { scale.mutable_by_rows()->set_least(NAN); }};
  for (const auto& fault : faults) {
    v1::ModelData data = sound;
    fault(*data.mutable_novelty());
    EXPECT_TRUE(Says(Model::Create(data).status(), "novelty scale"));
  }
}

TEST(RuleOuts, KeepTheirErrorAndLeaveEasyBagsCertain) {
  const BagShape hard = {.bags = 400, .classes = 3, .shift = 2};
  const ModelPtr model = TrainedOn(hard);
  const Statuses found = StatusesOf(*model, {.bags = 1'500, .classes = 3, .shift = 2});
  EXPECT_LT(found.missed, 0.07);
  EXPECT_GT(found.missed, 0.01);
  EXPECT_GT(found.uncertain, 0.3);
  EXPECT_LT(StatusesOf(*TrainedOn({.shift = 9}), {.bags = 200, .shift = 9}).uncertain, 0.05);
}

TEST(RuleOuts, StateTheErrorThatFewGroupsAllow) {
  const std::vector<double> probabilities = {0.9, 0.1, 0.2, 0.8, 0.7, 0.6};
  EXPECT_DOUBLE_EQ(FitRuleOut(probabilities, 6).error(), 1.0 / 7);
  EXPECT_DOUBLE_EQ(FitRuleOut(probabilities, 3).error(), 0.25);
  EXPECT_EQ(FitRuleOut(probabilities, 6).probability(), 0.1);
}

TEST(FeatureKinds, DifferOnlyInWhatBothState) {
  struct Case {
    const char* given;
    const char* trained;
    // Empty if the model takes the bag.
    const char* refusal;
  };
  constexpr Case kCases[] = {
      {"encoder: 'virchow2-a1b2c3d4'", "encoder: 'Virchow2'", ""},
      {"encoder: 'virchow2-a1b2c3d4'", "encoder: 'virchow2-12345678'", ""},
      {"encoder: 'virchow2-a1b2c3d4'", "encoder: 'virchow'", "encoder"},
      {"encoder: 'vit-20240101'", "encoder: 'vit-20250101'", "encoder"},
      {"encoder: 'h-optimus-0'", "encoder: 'h-optimus-1'", "encoder"},
      {"extraction {magnification: 10}", "extraction {magnification: 20}", "10x"},
      {"extraction {magnification: 10}", "", ""},
      {"", "extraction {magnification: 20 tile_pixels: 256}", ""},
      {"extraction {tile_pixels: 512}", "extraction {tile_pixels: 256}", "512 pixels"},
      {"extraction {tile_microns: 256}", "extraction {magnification: 20 tile_pixels: 224}", "tile"},
      {"extraction {tile_microns: 112}", "extraction {magnification: 20 tile_pixels: 224}", ""},
      {"extraction {magnification: -1}", "", "above 0"},
      {"", "extraction {fitted: true}", "--projected"},
      {"extraction {projected: true}", "extraction {fitted: true}", ""},
      {"extraction {source: 7}", "extraction {fitted: true source: 7}", ""},
      {"extraction {basis: [0.1, 0.2]}", "extraction {fitted: true basis: [0.1, 0.2]}", ""},
      {"extraction {basis: [0.1, -0.2] projected: true}",
       "extraction {fitted: true basis: [0.1, 0.2]}", "another basis"}};
  for (const Case& one : kCases) {
    v1::ModelSignature given;
    v1::ModelSignature trained;
    ASSERT_TRUE(google::protobuf::TextFormat::ParseFromString(one.given, &given));
    ASSERT_TRUE(google::protobuf::TextFormat::ParseFromString(one.trained, &trained));
    const absl::Status status = CheckSameKind(FeatureKind::Of(given), FeatureKind::Of(trained));
    EXPECT_TRUE(*one.refusal == 0 ? status.ok() : Says(status, one.refusal)) << one.given << status;
  }
}

}  // namespace
}  // namespace milserve
