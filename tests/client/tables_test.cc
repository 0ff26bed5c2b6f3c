#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "absl/strings/str_join.h"
#include "client/readers/tables/delimited.h"
#include "client/readers/tables/workbook_dates.h"
#include "gtest/gtest.h"

namespace milserve::client {
namespace {

// The header and the rows, with | between cells and / between rows; or the error.
std::string Understood(const std::string& text, const std::vector<std::string>& keys,
                       std::optional<char> decimal_mark = {}) {
  const std::string path = absl::StrCat(testing::TempDir(), "table-", getpid(), ".csv");
  std::ofstream(path) << text;
  absl::StatusOr<DelimitedFile> file = DelimitedFile::Open(path, keys, {}, decimal_mark);
  std::filesystem::remove(path);
  if (!file.ok()) return std::string(file.status().message());
  std::string all = absl::StrJoin(file->header().names, "|");
  const absl::Status status = file->ForEachRow([&](Cells cells, size_t) {
    absl::StrAppend(&all, "/", absl::StrJoin(cells, "|"));
    return absl::OkStatus();
  });
  return status.ok() ? all : std::string(status.message());
}

TEST(TableLayouts, OfOneColumn) {
  const std::pair<const char*, const char*> cases[] = {
      {"Ki67\n6.5\n7\n", "Ki67/6.5/7"},
      {"6.5\n7\nNA\n", "/6.5/7/NA"},
      {"Exported 3 May, 2021\n\n\"Ki67\"\n6.5\n7\n", "Ki67/6.5/7"},
      {"Ki67,,\n6.5,,\n7,,\n", "Ki67||/6.5||/7||"},
      {"Ki67\n6,5\n7\n8,1\n", "Ki67/6,5/7/8,1"},
      {"Ki67\n\"6,5\"\n\"7,1\"\n", "Ki67/6,5/7,1"},
      {"a,b\n6,5\n7,1\n", "a|b/6|5/7|1"},
      {"6,5\n7,1\n", "|/6|5/7|1"},
      {"a,b\n6.5,\n7,1\n8,\n", "a|b/6.5|/7|1/8|"}};
  for (const auto& [text, right] : cases) EXPECT_EQ(Understood(text, {}), right) << text;
  EXPECT_TRUE(Understood("Ki67\n6,5\n7,1\n", {}).starts_with("is \"6,5\" one number"));
  EXPECT_EQ(Understood("Ki67\n6,5\n7,1\n", {}, ','), "Ki67/6,5/7,1");
  EXPECT_EQ(Understood("Title\n6,5\n7,1\n", {}, '.'), "|/6|5/7|1");
  EXPECT_TRUE(Understood("some\nwords\n", {}).starts_with("it is not a table"));
}

TEST(TableLayouts, OfHeadersThatAreShortOrInSeveralRows) {
  const std::pair<const char*, const char*> cases[] = {
      {"\"id\"\t\"t\"\n\"1\"\t\"a\"\t5\n\"2\"\t\"b\"\t6\n", "|id|t/1|a|5/2|b|6"},
      {"\"id\" \"t\"\n\"1\" \"a b\" 5\n\"2\" \"b\" NA\n", "|id|t/1|a b|5/2|b|NA"},
      {"id,t\n1,a,5.5\n2,b,6\n", "|id|t/1|a|5.5/2|b|6"},
      {"id\tt\na\t5\t\nb\t6\t\n", "id|t/a|5/b|6"},
      {"id\ter\nid\testrogen\nCDE_ID:1\tCDE_ID:\na\tyes\n", "id|er/a|yes"},
      {"Image,Cells,Nuclei\nid,Area,Area\na,1,2\n", "id|Cells_Area|Nuclei_Area/a|1|2"},
      {"id,Mutation,\nid,KRAS,BRAF\na,1,0\n", "id|KRAS|BRAF/a|1|0"}};
  for (const auto& [text, right] : cases) EXPECT_EQ(Understood(text, {"id"}), right) << text;
  EXPECT_EQ(Understood("Cells,Cells\nArea,Form\n1,2\n", {}), "Area|Form/1|2");
  // Decimal commas also give each row a cell too many.
  EXPECT_TRUE(Understood("id,t\n1,0,5\n2,0,7\n", {"id"}).starts_with("line 2: it has 3 cells"));
}

TEST(WorkbookDates, AreKnownByTheirFormat) {
  using enum CellStyle;
  const std::pair<const char*, CellStyle> cases[] = {
      {"yyyy\\-mm\\-dd", kDate}, {"[$-409]mmm;@", kDate},     {"dd.mm.yy hh:mm:ss", kDate},
      {"[h]:mm", kTime},         {"mm:ss.00", kTime},         {"h:mm AM/PM", kTime},
      {"General", kNumber},      {"0.0\" days\"", kNumber},   {"[Red]0.00;[Blue]0", kNumber},
      {"0\\ \\m\\m", kNumber},   {"General\" mm\"", kNumber}, {"@", kNumber}};
  for (const auto& [code, style] : cases) EXPECT_EQ(StyleOfFormat(code), style) << code;
  EXPECT_EQ(DateText(44'259, StyleOfFormat(14U), false), "2021-03-04");
  EXPECT_EQ(DateText(42'797, kDate, true), "2021-03-04");
  EXPECT_EQ(DateText(44'259.4375, kDate, false), "2021-03-04T10:30:00");
  EXPECT_EQ(DateText(1, kDate, false), "1900-01-01");
  EXPECT_EQ(DateText(1.5, kTime, false), "36:00:00");
  EXPECT_EQ(DateText(44'259, StyleOfFormat(2U), false), std::nullopt);
}

}  // namespace
}  // namespace milserve::client
