#include <gtest/gtest.h>

#include <functional>

#include "core/screening/giveaways.h"
#include "core/screening/screen.h"
#include "core/selection/trainer.h"
#include "tests/core/samples.h"

namespace milserve {
namespace {

// With feature 7 of each row set from the bag's class and the row's position.
absl::Status CheckWith(SampleBags sample, const std::function<float(float, size_t)>& value,
                       const std::vector<std::string>& kept = {}) {
  for (size_t bag = 0; bag < sample.values.size(); ++bag) {
    const float label =
        sample.outcomes.empty() ? std::stof(sample.labels[bag]) : sample.outcomes[bag][0];
    for (size_t row = 0; row < sample.View(bag).rows(); ++row)
      sample.values[bag][7 * row + 6] = value(label, row);
  }
  const DataSet data = sample.Data();
  return CheckGiveaways(data, Must(Targets::Find(data)), kept);
}

TEST(Giveaways, AreFoundInAnyCodeAndForAnyTaskUntilKept) {
  Random random(0);
  const std::vector<std::function<float(float, size_t)>> copies = {
      [](float label, size_t) { return label; },
      [](float label, size_t) { return 7 - 3 * label; },
      [&](float label, size_t) { return label + 0.03 * random.Uniform(); },
      [](float label, size_t) { return label == 1; },
      [](float label, size_t row) { return row == 2 ? label : 0; },
      [](float label, size_t row) { return row == 2 ? -label : 0; }};
  for (size_t i = 0; i < copies.size(); ++i) {
    for (const size_t classes : {2, 3}) {
      const SampleBags sample = SampleBags::Make({.classes = classes});
      EXPECT_TRUE(Says(CheckWith(sample, copies[i]), "feature '7' gives the label away")) << i;
      EXPECT_TRUE(CheckWith(sample, copies[i], {"7"}).ok());
    }
  }
  for (const v1::Task task : {v1::TASK_MULTILABEL, v1::TASK_REGRESSION, v1::TASK_SURVIVAL}) {
    EXPECT_TRUE(Says(CheckWith(WithTask(SampleBags::Make({}), task), copies[1]), "'7'")) << task;
  }
}

TEST(Giveaways, AreNotStrongSignalsOrAccidents) {
  Random random(1);
  EXPECT_TRUE(CheckWith(SampleBags::Make({}), [&](float label, size_t) {
                return 8 * label + Noise(1, random)[0];
              }).ok());
  EXPECT_TRUE(CheckWith(SampleBags::Make({}), [](float, size_t) { return 0.1; }).ok());
  EXPECT_TRUE(
      CheckWith(SampleBags::Make({.bags = 4}), [](float label, size_t) { return label; }).ok());
}

TEST(Giveaways, AreFoundAmongCovariates) {
  SampleBags sample = SampleBags::Make({});
  sample.study.covariates.emplace_back().set_name("diagnosis");
  for (const std::string& label : sample.labels)
    sample.covariates.push_back({label == "1" ? "ill" : "well"});
  const DataSet data = sample.Data();
  EXPECT_TRUE(
      Says(Trainer::Create(data, {}).status(), "covariate 'diagnosis' gives the label away"));
}

TEST(Screen, JoinsSpellingsOfAGroupAndCopiesAcrossGroups) {
  SampleBags sample = SampleBags::Make({.bags = 6});
  sample.groups = {"P01", "p01 ", "7", "7.0", "x", "y"};
  sample.values[4] = sample.values[3];
  const DataSet data = Must(Screen(sample.Data(), Gaps::kRefused));
  EXPECT_EQ(data.CountGroups(data.All()), 3);
  EXPECT_EQ(data.group(4), data.group(2));
  EXPECT_EQ(DescribeJoins(data).size(), 2);
}

TEST(Screen, HashesContentsAsStoredModelsDo) {
  const std::vector<float> values = {1, -0.0, 2.5, -3, 4, 0.125};
  const std::vector<uint16_t> halves = {0xC200, 0x4400, 0x3000, 0x3C00, 0, 0x4100};
  const DataSet data = Must(Screen(
      Must(DataSet::Create({{.id = "a", .label = "1", .instances = BagView(values, 3)},
                            {.id = "b",
                             .label = "1",
                             .instances = BagView(halves.data(), 2, 3, ElementType::kFloat16)}})),
      Gaps::kRefused));
  EXPECT_EQ(data.traits()->contents[0], data.traits()->contents[1]);
  EXPECT_EQ(data.traits()->contents[0], 6853873831836589149U);
}

}  // namespace

}  // namespace milserve
