#include "core/novelty/feature_check.h"

#include <cmath>
#include <functional>

#include "core/model/model.h"
#include "core/novelty/feature_ranges.h"
#include "gtest/gtest.h"
#include "tests/core/samples.h"

namespace milserve {
namespace {

constexpr size_t kMarkers = 20;

// Marker k lies about 2k, and a little elsewhere in each donor.
std::vector<float> Donor(size_t cells, Random& random) {
  const std::vector<float> own = Noise(kMarkers, random);
  std::vector<float> values = Noise(cells * kMarkers, random);
  for (size_t i = 0; i < values.size(); ++i)
    values[i] += 2.0F * (i % kMarkers) + 0.2F * own[i % kMarkers];
  return values;
}

v1::ModelData WithRanges(const std::vector<std::vector<float>>& donors) {
  std::vector<BagView> views;
  views.reserve(donors.size());
  for (const std::vector<float>& donor : donors) views.emplace_back(donor, kMarkers);
  v1::ModelData data = RandomModel(kMarkers, 2);
  for (size_t k = 0; k < kMarkers; ++k)
    data.mutable_signature()->add_feature_names(absl::StrCat("CD", k));
  EXPECT_TRUE(WriteFeatureRanges(views, data).ok());
  return data;
}

class FeatureRangesTest : public testing::Test {
 protected:
  FeatureRangesTest() : donors_(40) {
    for (std::vector<float>& donor : donors_) donor = Donor(200, random_);
    model_ = Must(Model::Create(WithRanges(donors_)));
  }

  // Of a new donor, each of whose cells is edited.
  absl::Status Check(const std::function<void(float*)>& edit, size_t cells = 200) {
    std::vector<float> values = Donor(cells, random_);
    for (size_t cell = 0; cell < cells; ++cell) edit(&values[cell * kMarkers]);
    const BagView bag(values, kMarkers);
    const auto check = [&](size_t step) {
      FeatureCheck pieces(model_->records().feature_ranges(), model_->signature());
      FeatureMoments moments(kMarkers);
      for (size_t row = 0; row < cells; row += step) {
        pieces.Add(bag.Rows(row, std::min(step, cells - row)));
        moments.Add(bag.Rows(row, std::min(step, cells - row)));
      }
      absl::Status found = pieces.FindDead(moments.Profile());
      found.Update(pieces.FindStrays(moments.Profile()));
      return found;
    };
    absl::Status whole = check(cells);
    EXPECT_EQ(check(7).code(), whole.code());
    return whole;
  }

  Random random_{3};
  std::vector<std::vector<float>> donors_;
  ModelPtr model_;
};

TEST_F(FeatureRangesTest, PassesSoundBagsOfAnySize) {
  for (size_t run = 0; run < 300; ++run) {
    const size_t cells = run % 30 == 0 ? 20'000 : 1 + run;
    EXPECT_EQ(Check([](float*) {}, cells), absl::OkStatus()) << cells;
  }
}

TEST_F(FeatureRangesTest, NamesWhatIsDeadSwappedOrForeign) {
  for (const size_t cells : {30, 200, 20'000}) {
    // Zero is this marker's usual level, so only its constancy shows.
    EXPECT_TRUE(Says(Check([](float* cell) { cell[0] = 0; }, cells), "'CD0' is 0 in all"));
    EXPECT_TRUE(Says(Check([](float* cell) { cell[4] = 8.5; }, cells), "'CD4' is 8.5 in all"));
    EXPECT_TRUE(Says(Check([](float* cell) { std::swap(cell[3], cell[5]); }, cells),
                     "'CD3' and 'CD5' seem swapped"));
    EXPECT_TRUE(Says(Check([](float* cell) { cell[9] *= 10; }, cells), "'CD9' has the mean"));
  }
}

TEST_F(FeatureRangesTest, LeavesRareCellsGapsAndOtherPopulationsAlone) {
  size_t row = 0;
  EXPECT_EQ(Check([&](float* cell) { cell[2] += ++row % 50 == 0 ? 1000 : 0; }), absl::OkStatus());
  EXPECT_EQ(Check([](float* cell) { cell[2] = NAN; }), absl::OkStatus());
  EXPECT_EQ(Check([](float* cell) { std::fill_n(cell, kMarkers, 1.0F); }), absl::OkStatus());
  EXPECT_EQ(Check([](float* cell) { std::for_each_n(cell, kMarkers, [](float& x) { x += 99; }); }),
            absl::OkStatus());
}

TEST_F(FeatureRangesTest, AFeatureThatWasConstantInOneTrainingBagMayBeSoAgain) {
  for (size_t i = 0; i < donors_[7].size(); i += kMarkers) donors_[7][i] = 0;
  model_ = Must(Model::Create(WithRanges(donors_)));
  EXPECT_EQ(Check([](float* cell) { cell[0] = 0; }), absl::OkStatus());
}

TEST_F(FeatureRangesTest, ASwapShowsAlthoughOneRangeHoldsTheOther) {
  // Marker 1 ranges from about -2 to 6 over the donors.
  for (size_t donor = 0; donor < donors_.size(); ++donor) {
    for (size_t i = 1; i < donors_[donor].size(); i += kMarkers)
      donors_[donor][i] += 2.0F * (donor % 5) - 4;
  }
  const auto swap = [](float* cell) { std::swap(cell[0], cell[1] += 1.5F); };
  v1::ModelData data = WithRanges(donors_);
  model_ = Must(Model::Create(data));
  // Under its name, it is more likely a marker that this donor has more of.
  EXPECT_EQ(Check(swap), absl::OkStatus());
  data.mutable_signature()->clear_feature_names();
  model_ = Must(Model::Create(data));
  EXPECT_TRUE(Says(Check(swap), "1 is outside its training range, and may be swapped with 2"));
}

TEST_F(FeatureRangesTest, AModelWithMisshapenRangesDoesNotLoad) {
  v1::ModelData data = WithRanges(donors_);
  data.mutable_feature_ranges()->mutable_change_rate()->RemoveLast();
  EXPECT_TRUE(Says(Model::Create(data).status(), "feature ranges"));
}

TEST(FeatureMoments, FollowATrendThroughALargeBag) {
  constexpr size_t kRows = 100'000;
  std::vector<float> values;
  for (size_t row = 0; row < kRows; ++row)
    values.insert(values.end(), {1.0F * row / kRows, 1.0F * (row % 2), 1e6F});
  const BagProfile profile = ProfileOf(BagView(values, 3));
  EXPECT_NEAR(profile.means[0], 0.5, 0.001);
  EXPECT_NEAR(profile.deviations[0], std::sqrt(1.0 / 12), 0.001);
  EXPECT_NEAR(profile.means[1], 0.5, 0.02);
  EXPECT_EQ(profile.means[2], 1e6);
  EXPECT_EQ(profile.deviations[2], 0);
}

}  // namespace
}  // namespace milserve
