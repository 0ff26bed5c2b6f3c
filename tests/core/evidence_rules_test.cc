// The rules that test the data: what each finds, and how seldom they stop a valid study.
#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <iostream>
#include <map>
#include <set>

#include "absl/strings/substitute.h"
#include "core/conventions/bag_sizes.h"
#include "core/conventions/feature_behaviour.h"
#include "core/conventions/gaps.h"
#include "core/conventions/groups.h"
#include "core/conventions/missing_codes.h"
#include "core/screening/screen.h"
#include "tests/core/samples.h"

namespace milserve {
namespace {

double Normal(Random& random) {
  return std::sqrt(-2 * std::log(1 - random.Uniform())) * std::cos(2 * M_PI * random.Uniform());
}

// `form` makes an id of a subject $0, its slide $1, its class $2, and its site $3 of three.
size_t CountGroupsOf(const char* form, size_t subjects, size_t slides) {
  std::vector<LabelledBag> bags;
  for (size_t subject = 0; subject < subjects; ++subject) {
    const char* label = 2 * subject < subjects ? "normal" : "tumor";
    for (size_t slide = 0; slide < slides; ++slide) {
      bags.push_back(
          {.id = absl::Substitute(form, subject + 1, slide, label, 3 * subject / subjects),
           .label = label,
           .instances = {}});
    }
  }
  const std::optional<TextColumn> groups = FindGroupsInIds(bags, {});
  return groups ? std::set(groups->cells.begin(), groups->cells.end()).size() : 0;
}

TEST(Stems, GroupWhereManySmallOnesAgreeInOutcome) {
  for (const char* form :
       {"patient_$0/slide$1", "C3L-000$0-2$1", "GTEX-1$0F-002$1", "sub-$0_ses-$1", "P$0-$1",
        "P$0s$1", "$2/H$3_$0_$1", "$0.$1.he", "site$3/m$0/$1"}) {
    EXPECT_EQ(CountGroupsOf(form, 30, 3), 30) << form;
    EXPECT_EQ(CountGroupsOf(form, 12, 2), 12) << form;
  }
  EXPECT_EQ(CountGroupsOf("P$0_$1", 20, 12), 20);
}

TEST(Stems, ThatAreFewAndLargeNeverGroup) {
  for (const char* form : {"$2_$0", "$2/$0", "slide_$0", "H$3-$0", "$2/H$3/img$0", "$0"})
    EXPECT_EQ(CountGroupsOf(form, 60, 1), 0) << form;
  EXPECT_EQ(CountGroupsOf("H$0_$1", 10, 10), 0);
  EXPECT_EQ(CountGroupsOf("site$0_$1", 20, 4), 0);
}

TEST(Stems, OfBlocksGiveWayToThoseOfTheirPatients) {
  std::vector<LabelledBag> bags(120);
  for (size_t i = 0; i < bags.size(); ++i) {
    bags[i].id = absl::StrCat("P", i / 4, "_b", i / 2 % 2, "_", i % 2);
    bags[i].values = {std::sin(i / 4)};
  }
  v1::Outcome outcome;
  outcome.set_task(v1::TASK_REGRESSION);
  outcome.add_names("v");
  EXPECT_EQ(FindGroupsInIds(bags, outcome)->cells[6], "P1");
}

// Bags of two classes, whose logarithmic sizes differ by `shift` deviations.
std::vector<LabelledBag> SizedBags(size_t count, double shift, Random& random) {
  std::vector<LabelledBag> bags(count);
  for (size_t i = 0; i < count; ++i) {
    const bool ill = random.Uniform() < 0.4;
    bags[i].id = absl::StrCat("s", i / 3, "-", i % 3);
    bags[i].label = ill ? "ill" : "well";
    const size_t rows = 1 + 500 * std::exp(0.6 * (Normal(random) + shift * ill));
    bags[i].instances = BagView(nullptr, rows, 1, ElementType::kFloat32);
  }
  return bags;
}

TEST(Sizes, StopWhereTheyGiveTheOutcomeAway) {
  Random random(0);
  EXPECT_TRUE(Says(RefuseTellingSizes(SizedBags(40, 5, random), {}), "--sample-instances"));
  EXPECT_TRUE(Says(RefuseTellingSizes(SizedBags(40, -5, random), {}), "--size-is-evidence"));
  EXPECT_TRUE(RefuseTellingSizes(SizedBags(400, 1.5, random), {}).ok());
}

// With feature 7 set from the bag's position and the row's.
absl::Status CheckBehaviour(const std::function<float(size_t, size_t)>& value,
                            bool sorted = false) {
  SampleBags sample = SampleBags::Make({.rows = 30});
  std::vector<BagView> views;
  views.reserve(sample.values.size());
  for (size_t bag = 0; bag < sample.values.size(); ++bag) {
    std::vector<float> column(sample.View(bag).rows());
    for (size_t row = 0; row < column.size(); ++row) column[row] = value(bag, row);
    if (sorted) std::ranges::sort(column);
    for (size_t row = 0; row < column.size(); ++row) sample.values[bag][7 * row + 6] = column[row];
    views.push_back(sample.View(bag));
  }
  return CheckFeatureBehaviour(views, std::vector<std::string>{"a", "b", "c", "d", "e", "f", "g"},
                               {});
}

TEST(Behaviour, ShowsCountersClocksAndFactsOfWholeBags) {
  Random random(0);
  const auto counts = [](const absl::Status& status) { return Says(status, "\"g\" counts up"); };
  EXPECT_TRUE(counts(CheckBehaviour([](size_t bag, size_t row) { return 100 * bag + row; })));
  EXPECT_TRUE(counts(CheckBehaviour([](size_t, size_t row) { return row % 6; })));
  EXPECT_TRUE(counts(CheckBehaviour([](size_t bag, size_t row) { return 9 * bag + row / 20; })));
  EXPECT_TRUE(counts(
      CheckBehaviour([&](size_t bag, size_t) { return (bag + 9) * random.Uniform(); }, true)));
  EXPECT_TRUE(Says(CheckBehaviour([](size_t bag, size_t) { return bag % 5; }), "never within one"));
  EXPECT_TRUE(CheckBehaviour([&](size_t, size_t) { return Normal(random); }, true).ok());
  EXPECT_TRUE(CheckBehaviour([&](size_t, size_t) { return std::exp(Normal(random)); }, true).ok());
  EXPECT_TRUE(CheckBehaviour([&](size_t, size_t) { return random.Below(3); }).ok());
  EXPECT_TRUE(CheckBehaviour([](size_t, size_t) { return 1; }).ok());
}

size_t CountScreenedGroups(const SampleBags& sample) {
  const DataSet data = Must(Screen(sample.Data(), Gaps::kRefused));
  return data.CountGroups(data.All());
}

TEST(NearCopies, AreFoundAfterRoundingAndWithoutSomeInstances) {
  for (const size_t features : {4, 40, 400}) {
    SampleBags sample = SampleBags::Make({.bags = 60, .rows = 12, .features = features});
    EXPECT_EQ(CountScreenedGroups(sample), 60);
    for (size_t bag = 0; bag < 30; ++bag) {
      std::vector<float>& copy = sample.values[30 + bag] = sample.values[bag];
      if (bag % 3 > 0) copy.resize(copy.size() - features);
      for (float& value : copy) value = bag % 3 < 2 ? std::round(1000 * value) / 1000 : value;
    }
    EXPECT_EQ(CountScreenedGroups(sample), 30) << features;
  }
}

// Studies of 12 to 300 independent bags, in which the ill are somewhat larger, an age has a few
// gaps, times are skewed, and features are continuous, counts or sparse.
TEST(ValidStudies, AreStoppedLessThanOnceInAHundred) {
  constexpr size_t kStudies = 1000;
  constexpr size_t kWidth = 6;
  std::map<std::string, size_t> findings;
  size_t stopped = 0;
  for (size_t seed = 0; seed < kStudies; ++seed) {
    Random random(seed);
    // Size alone has an AUC of up to 0.8.
    std::vector<LabelledBag> bags =
        SizedBags(12 * std::pow(25, random.Uniform()), 1.2 * random.Uniform(), random);
    Study study;
    for (const char* name : {"age", "days", "nodes"})
      study.covariates.emplace_back().set_name(name);
    const double scale = std::pow(10, 0.5 + 2.5 * random.Uniform());
    const double nodes = 0.3 + 3 * random.Uniform();
    for (LabelledBag& bag : bags) {
      bag.covariates = {
          random.Uniform() < 0.1 ? "" : absl::StrCat(std::round(62 + 12 * Normal(random))),
          absl::StrCat(std::ceil(scale * std::exp(Normal(random)))),
          absl::StrCat(std::floor(-nodes * std::log(1 - random.Uniform())))};
    }
    std::map<std::string, bool> stops = {{"sizes", !RefuseTellingSizes(bags, {}).ok()},
                                         {"codes", !RefuseMissingCodes(bags, study, "", {}).ok()},
                                         {"gaps", !CheckGapsInCovariate(bags, study, 0).ok()}};
    findings["stems"] += FindGroupsInIds(bags, {}).has_value();
    std::vector<std::vector<float>> values(bags.size());
    const size_t rows = 1 + random.Below(20);
    for (size_t i = 0; i < bags.size(); ++i) {
      values[i] = Noise((1 + rows / 2 + random.Below(rows)) * kWidth, random);
      for (size_t at = 0; at < values[i].size(); at += kWidth) {
        values[i][at] = random.Below(5);
        values[i][at + 1] = random.Uniform() < 0.05;
      }
      bags[i].instances = BagView(values[i], kWidth);
    }
    const DataSet data = Must(Screen(
        Must(DataSet::Create(bags, {"a", "b", "c", "d", "e", "f"}, "", study)), Gaps::kRefused));
    stops["behaviour"] =
        !CheckFeatureBehaviour(data.Views(data.All()), data.feature_names(), {}).ok();
    // A near copy stops the test of a model.
    stops["copies"] = data.grouped();
    for (const auto& [rule, stop] : stops) findings[rule] += stop;
    stopped += std::ranges::any_of(stops, [](const auto& one) { return one.second; });
  }
  for (const auto& [rule, count] : findings) std::cout << rule << ": " << count << "\n";
  EXPECT_LT(100 * stopped, kStudies);
  // Stems stop nothing, and only keep some bags together.
  EXPECT_LT(50 * findings["stems"], kStudies);
}

}  // namespace
}  // namespace milserve
