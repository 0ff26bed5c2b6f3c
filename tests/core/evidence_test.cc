// What maps show: rare witnesses, populations, and both in bags of other sizes.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "core/base/parallel.h"
#include "core/base/statistics.h"
#include "core/model/localize.h"
#include "tests/core/samples.h"

namespace milserve {
namespace {

ModelPtr ModelOf(const SampleBags& sample, const std::string& settings = "") {
  return Must(Model::Create(TrainOnAll(sample, settings)));
}

size_t BestRow(const Localization& found) {
  return std::ranges::max_element(found.instance_scores) - found.instance_scores.begin();
}

// Instances lie around eight centres, which each bag mixes differently. A positive bag's first two
// lie between the centres, so that none of their features is extreme.
SampleBags Mixtures(size_t bags, uint64_t seed) {
  constexpr size_t kFeatures = 12;
  Random random(99);
  const Matrix centres = NoiseMatrix(9, kFeatures, random);
  SampleBags sample = SampleBags::Make(
      {.bags = bags, .rows = 400, .features = kFeatures, .witnesses = 0, .seed = seed});
  random = random.Fork(seed);
  for (size_t bag = 0; bag < bags; ++bag) {
    const size_t common = random.Below(8);
    for (size_t row = 0; row < 400; ++row) {
      const size_t kind = bag % 2 == 1 && row < 2  ? 8
                          : random.Uniform() < 0.4 ? common
                                                   : random.Below(8);
      for (size_t i = 0; i < kFeatures; ++i)
        sample.values[bag][row * kFeatures + i] += (kind == 8 ? 1.5F : 2.5F) * centres.Row(kind)[i];
    }
  }
  return sample;
}

TEST(Evidence, TheDefaultAndBothFoundingAlgorithmsFindRareWitnessesInLargeBags) {
  const SampleBags fresh = Mixtures(40, 1);
  for (const char* settings :
       {"", "algorithm: ALGORITHM_JC2MIL", "algorithm: ALGORITHM_MISBOOST"}) {
    const ModelPtr model = ModelOf(Mixtures(60, 0), settings);
    size_t hits = 0;
    for (size_t bag = 1; bag < 40; bag += 2)
      hits += BestRow(Must(Localize(*model, fresh.View(bag), 1))) < 2;
    EXPECT_GE(hits, 17) << settings;
  }
}

TEST(Evidence, TheSearchGivesOneModelOnAnyThreadsAndFindsNothingUnderShuffledLabels) {
  SampleBags sample = Mixtures(80, 0);
  const std::vector<uint32_t> order = Random(4).Sample(80, 80);
  for (size_t bag = 0; bag < 80; ++bag) sample.labels[bag] = std::to_string(order[bag] % 2);
  const v1::ModelData alone = TrainOnAll(sample, "");
  for (const v1::Candidate& candidate : alone.card().candidates())
    EXPECT_LT(candidate.inner_auc(), 0.7) << candidate.description();
  const auto train_again = [&] {
    EXPECT_TRUE(TrainOnAll(sample, "").SerializeAsString() == alone.SerializeAsString());
    return absl::OkStatus();
  };
  EXPECT_TRUE(ThreadPool(3).Run(train_again).ok());
}

TEST(Evidence, EveryClassRanksItsOwnWitnessFirstAndAboveZero) {
  constexpr size_t kClasses = 4;
  const auto make = [](uint64_t seed) {
    SampleBags sample = SampleBags::Make({.bags = 20 * kClasses,
                                          .rows = 50,
                                          .features = 8,
                                          .classes = kClasses,
                                          .witnesses = 0,
                                          .seed = seed});
    for (size_t bag = 0; bag < sample.values.size(); ++bag) sample.values[bag][bag % kClasses] += 6;
    return sample;
  };
  const ModelPtr model = ModelOf(make(0));
  const SampleBags fresh = make(1);
  std::vector<size_t> hits(kClasses);
  for (size_t bag = 0; bag < fresh.values.size(); ++bag) {
    const Localization found = Must(Localize(*model, fresh.View(bag), bag % kClasses));
    hits[bag % kClasses] += BestRow(found) == 0;
    EXPECT_GT(*found.flag_above, 0);
    EXPECT_GT(found.instance_scores[0], 0);
    const std::vector<double> others(found.instance_scores.begin() + 1,
                                     found.instance_scores.end());
    EXPECT_LT(std::abs(MeanOf(others)), *found.flag_above / 4);
  }
  EXPECT_GE(std::ranges::min(hits), 18);
}

TEST(Evidence, APopulationIsFlaggedInEveryBagWhetherItGrowsOrShrinks) {
  for (const bool shrinks : {false, true}) {
    // The first 30 or 90 of 1,000 instances are high in two features.
    const auto members = [&](size_t bag) -> size_t { return (bag % 2 == 1) == shrinks ? 30 : 90; };
    SampleBags sample = SampleBags::Make({.bags = 44, .rows = 1000, .witnesses = 0});
    for (size_t bag = 0; bag < 44; ++bag) {
      for (size_t row = 0; row < members(bag); ++row) {
        for (const size_t i : {2, 3}) sample.values[bag][7 * row + i] += 4;
      }
    }
    SampleBags training = sample;
    training.values.resize(40);
    const ModelPtr model = ModelOf(training);
    for (size_t bag = 40; bag < 44; ++bag) {
      const Localization found = Must(Localize(*model, sample.View(bag)));
      EXPECT_EQ(found.evidence, v1::EVIDENCE_KIND_PROPORTION);
      EXPECT_EQ(found.explained_class, shrinks ? 0 : 1);
      EXPECT_EQ(found.classification.label, bag % 2);
      size_t flagged = 0;
      for (size_t row = 0; row < members(bag); ++row) flagged += found.Flagged(row);
      EXPECT_GE(flagged, 0.8 * members(bag));
      EXPECT_NEAR(found.FlaggedShare(), members(bag) / 1000.0, 0.02);
    }
  }
}

TEST(Evidence, AnswersAndFlagsHoldFromATwentiethToAHundredTimesTheTrainingSize) {
  const auto make = [](size_t bags, size_t rows) {
    return SampleBags::Make(
        {.bags = bags, .rows = rows, .witnesses = 2, .shift = 4.5, .seed = rows});
  };
  const ModelPtr model = ModelOf(make(80, 200));
  for (const size_t rows : {10, 2'000, 20'000}) {
    const SampleBags fresh = make(40, rows);
    size_t right[2] = {};
    size_t flagged[2] = {};
    for (size_t bag = 0; bag < 40; ++bag) {
      const Localization found = Must(Localize(*model, fresh.View(bag)));
      right[bag % 2] += found.classification.label == bag % 2;
      flagged[bag % 2] += found.Flagged(BestRow(found));
      EXPECT_TRUE(found.classification.of_size.ok());
    }
    EXPECT_GE(std::min(right[0], right[1]), 17) << rows;
    EXPECT_LE(flagged[0], 2) << rows;
    EXPECT_GE(flagged[1], 14) << rows;
  }
  const Prediction beyond = Must(Predict(*model, make(1, 30'000).View(0)));
  EXPECT_TRUE(Says(beyond.of_size, "size of 30000 instances"));
  EXPECT_EQ(beyond.status, kStatusUnfamiliar);
  // Its members have no rule for other sizes.
  const ModelPtr boosted = ModelOf(make(20, 200), "algorithm: ALGORITHM_MISBOOST");
  EXPECT_FALSE(Must(Predict(*boosted, make(1, 2'000).View(0))).of_size.ok());
}

}  // namespace
}  // namespace milserve
