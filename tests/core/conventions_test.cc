// The rules that read a study, on tables of cases.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>

#include "absl/strings/str_split.h"
#include "core/base/text.h"
#include "core/conventions/events.h"
#include "core/conventions/feature_names.h"
#include "core/conventions/folds.h"
#include "core/conventions/gaps.h"
#include "core/conventions/groups.h"
#include "core/conventions/outcomes.h"
#include "core/conventions/polarity.h"
#include "core/conventions/study.h"
#include "tests/core/samples.h"

namespace milserve {
namespace {

using testing::ElementsAre;

std::vector<std::string> CellsOf(const char* text) { return absl::StrSplit(text, '|'); }

TEST(PositiveClass, IsDecidedByWholeNames) {
  for (const char* pair :
       {"tumour|normal", "non-Hodgkin lymphoma|normal", "non-survivor|survivor", "ER+|ER-",
        "high grade|low grade", "TP53 mutant|TP53 wild type", "Primary Tumor|Solid Tissue Normal",
        "glioma|no tumour", "tumor|tumor-free", "responder|nonresponder", "10|9", "Y|N",
        "low grade glioma|healthy control", "malignant tumour|benign tumour", "+|-"}) {
    const std::vector<std::string> names = CellsOf(pair);
    EXPECT_EQ(UsualPositive(names[0], names[1]), 0) << pair;
    EXPECT_EQ(UsualPositive(names[1], names[0]), 1) << pair;
  }
  for (const char* pair : {"non-Hodgkin lymphoma|reactive", "low grade glioma|gliosis", "A|B",
                           "benign|normal", "triple negative|luminal", "non-small cell|small cell",
                           "non-viable|viable", "HER2+|basal", "high endothelial venule|capillary",
                           "clear cell carcinoma|oncocytoma", "cohort 1|cohort 0"}) {
    const std::vector<std::string> names = CellsOf(pair);
    EXPECT_EQ(UsualPositive(names[0], names[1]), std::nullopt) << pair;
  }
  EXPECT_EQ(LastClass("musk", "non-musk"), 0);
  EXPECT_EQ(LastClass("b", "A"), 0);
}

absl::StatusOr<BagOutcomes> ReadStatus(const char* name, const char* cells, bool censored,
                                       const std::vector<std::string>& event_value = {}) {
  return ReadOutcomes(
      {v1::TASK_SURVIVAL, {{"t", CellsOf("5|7")}, {name, CellsOf(cells)}}, censored},
      CellsOf("a|b"), {.event_value = event_value});
}

TEST(Events, AreNeverGuessed) {
  for (const char* name : {"CNSR", "alive", "censor", "event_free", "not_dead", "no relapse"}) {
    EXPECT_TRUE(Says(ReadStatus(name, "1|0", false).status(), "--censored-column")) << name;
    EXPECT_EQ(Must(ReadStatus(name, "1|0", true)).values[1][1], 1) << name;
    EXPECT_FALSE(CheckEventMeaning(absl::StrCat(name, " = 1")).ok()) << name;
  }
  for (const char* name : {"dead", "os_event", "uncensored", "not_censored"})
    EXPECT_TRUE(Says(ReadStatus(name, "1|0", true).status(), "--event-column")) << name;
  for (const bool censored : {false, true}) {
    for (const char* name : {"cens", "os.cens", "rfscens"})
      EXPECT_TRUE(Says(ReadStatus(name, "1|0", censored).status(), "--event-value 1")) << name;
    EXPECT_TRUE(Says(ReadStatus("status", "1|2", censored).status(), "--event-value 2"));
    EXPECT_EQ(Must(ReadStatus("cens", "Dead|Alive", censored)).values[0][1], 1);
  }
  EXPECT_TRUE(Says(ReadStatus("status", "0|1", false, {"2"}).status(), "no cell"));
  EXPECT_TRUE(Says(ReadStatus("status", "2|999", false, {"2"}).status(), "999"));
}

TEST(Events, AreReadAgainAsAModelRecordedThem) {
  for (const auto& [name, cells, value] : {std::tuple("status", "2|1", "2"),
                                           {"cens", "1|0", "1"},
                                           {"cens", "0|1", "0"},
                                           {"alive", "1|0", "1"}}) {
    const BagOutcomes first = Must(ReadStatus(name, cells, false, {value}));
    EXPECT_THAT(first.values, ElementsAre(ElementsAre(5, 1), ElementsAre(7, 0))) << name;
    const StatusColumn column = *StatusColumnOf(first.outcome.event_meaning());
    EXPECT_EQ(Must(ReadStatus(name, cells, column.censored, column.event_value)).values,
              first.values);
  }
}

TEST(Times, ComeFromTwoColumnsOrStop) {
  const std::vector<std::string> ids = CellsOf("a|b|c|d|e");
  const TextColumn death{"days_to_death", CellsOf("10|20|'--|'--|'--")};
  const TextColumn follow_up{"days_to_last_follow_up", CellsOf("3||30|40|50")};
  const TextColumn status{"vital_status", CellsOf("Dead|Dead|Alive|Alive|Alive")};
  for (const auto& times : {std::pair(death, follow_up), std::pair(follow_up, death)}) {
    const BagOutcomes read =
        Must(ReadOutcomes({v1::TASK_SURVIVAL, {times.first, times.second, status}}, ids, {}));
    for (size_t i = 0; i < ids.size(); ++i) EXPECT_EQ(read.values[i][0], 10 * (i + 1));
  }
  EXPECT_TRUE(Says(ReadOutcomes({v1::TASK_SURVIVAL, {death, status}}, ids, {}).status(),
                   "3 of the 3 censored bags"));
  EXPECT_THAT(WithOtherTime(CellsOf("diagnoses.days_to_last_follow_up|age|days_to_death"), 0),
              ElementsAre(2, 0));
}

absl::Status CheckColumn(const char* cells, v1::Task task, const StudyAnswers& answers = {}) {
  Study study;
  study.outcome.set_task(task);
  if (task != v1::TASK_CLASSES) study.outcome.add_names("v");
  std::vector<LabelledBag> bags;
  for (const std::string& cell : CellsOf(cells)) {
    LabelledBag& bag = bags.emplace_back();
    if (task == v1::TASK_CLASSES) bag.label = cell;
    if (task != v1::TASK_CLASSES) bag.values = {std::stod(cell)};
  }
  return CheckOutcomes(bags, study, "v", answers, false).status();
}

TEST(MissingCodes, StopWhereTheyStandApart) {
  for (const auto& [cells, codes] : {std::pair("5|20|60|999", "v=999;"),
                                     {"5|20|60|-9", "v=-9;"},
                                     {"5|9|99|60|888|999", "v=888,v=999;"},
                                     {"40|90|-1", "v=-1;"}})
    EXPECT_TRUE(Says(CheckColumn(cells, v1::TASK_REGRESSION), codes)) << cells;
  for (const char* cells : {"1|99|99|170", "2|60|99", "-20|-9|3", "5|20|60|1000", "0|4|9"})
    EXPECT_TRUE(CheckColumn(cells, v1::TASK_REGRESSION).ok()) << cells;
  for (const char* cells : {"0|0|1|1|-9|-9", "1|1|2|2|9|9", "no|no|yes|yes|999|999"})
    EXPECT_TRUE(Says(CheckColumn(cells, v1::TASK_CLASSES), "--missing-codes")) << cells;
  for (const char* cells : {"-1|-1|0|0|1|1", "6|6|7|7|9|9", "-1|1"})
    EXPECT_TRUE(CheckColumn(cells, v1::TASK_CLASSES).ok()) << cells;
  EXPECT_TRUE(CheckColumn("5|60|999", v1::TASK_REGRESSION, {.real_values = {"v=999"}}).ok());
  EXPECT_FALSE(CheckColumn("5|60|999", v1::TASK_REGRESSION, {.real_values = {"w=999"}}).ok());
}

TEST(Labels, ThatMayNotBeClassesStop) {
  for (const char* cells : {"7.5%|8%|9.5%|12%|40.5%", "7,5|8,1|9,5|12|40,5"})
    EXPECT_TRUE(Says(CheckColumn(cells, v1::TASK_CLASSES), "measurements")) << cells;
  for (const char* cells : {"high grade|high_grade", "high-grade|High grade", "1,0|1"})
    EXPECT_TRUE(Says(CheckColumn(cells, v1::TASK_CLASSES), "look like one")) << cells;
  EXPECT_TRUE(CheckColumn("ER-|ER|ER-|ER", v1::TASK_CLASSES).ok());
}

TEST(FoldCells, TestOnlyWhatIsMeant) {
  for (const auto& [cells, folds] : {std::pair("-1|0|1.0|1|NA", "|0|1|1|"),
                                     {"train|Valid|holdout|", "||test|"},
                                     {"train|0|1", "|0|1"},
                                     {"(1)|\u22121|1", "||1"}})
    EXPECT_EQ(Must(ReadFoldCells({"", CellsOf(cells)})).folds, CellsOf(folds));
  for (const char* cells : {"train|val", "train|test|other", "internal|external"})
    EXPECT_FALSE(ReadFoldCells({"", CellsOf(cells)}).ok()) << cells;
}

TEST(FeatureNames, SetPositionsAndClocksAside) {
  for (const char* names :
       {"x|y|CD3", "Centroid X µm|Centroid Y µm|CD3", "X_centroid|Y_centroid|Area", "XMin|YMin|a",
        "Cells_Location_Center_X|Cells_Location_Center_Y|a",
        "CenterX_global_px|CenterY_global_px|a", "Cell X Position|Cell Y Position|a",
        "centroid-1|centroid-0|area"}) {
    const FeatureRoles roles = FindFeatureRoles(CellsOf(names), {});
    EXPECT_THAT(roles.position, ElementsAre(0, 1)) << names;
    EXPECT_THAT(roles.unused, ElementsAre(0, 1)) << names;
  }
  for (const char* names : {"x|y|z", "x|a|b", "accel_x|accel_y|a", "x1|y1|a", "retention_time|a"})
    EXPECT_THAT(FindFeatureRoles(CellsOf(names), {}).unused, ElementsAre()) << names;
  EXPECT_THAT(FindFeatureRoles(CellsOf("x|y|z|Time|cell_type|a"), {}).unused,
              ElementsAre(0, 1, 2, 3, 4));
  EXPECT_THAT(FindFeatureRoles(CellsOf("x|y|z|charge"), {0, 1, 2}).unused, ElementsAre());
}

TEST(FeatureNames, OfBookkeepingStop) {
  for (const char* name : {"ImageNumber", "Number_Object_Number", "Cells_Parent_Nuclei",
                           "Metadata_Col", "scan date", "batch2"})
    EXPECT_TRUE(Says(RefuseNuisanceNames(std::vector<std::string>{name, "a", "b"}, {}), name));
  EXPECT_TRUE(
      RefuseNuisanceNames(CellsOf("parent_mass|Neighbors_NumberOfNeighbors|atomic number"), {})
          .ok());
  EXPECT_EQ(FlagValue(CellsOf("Object ID|it's")), R"('Object ID,it'\''s')");
}

TEST(GroupColumns, ThatNestGiveTheWidest) {
  const std::vector<TextColumn> nested = {{"case_id", CellsOf("a|a|b|c")},
                                          {"patient", CellsOf("p|P|p|q")}};
  EXPECT_EQ(Must(ChooseGroupColumn(nested))->name, "patient");
  const std::vector<TextColumn> crossed = {nested[0], {"patient", CellsOf("p|q|p|q")}};
  EXPECT_TRUE(Says(ChooseGroupColumn(crossed).status(), "disagree"));
}

TEST(Names, MatchHoweverTheirAccentsAreComposed) {
  EXPECT_EQ(NameKey("Ag\u00E9"), NameKey("age\u0301"));
}

}  // namespace
}  // namespace milserve
