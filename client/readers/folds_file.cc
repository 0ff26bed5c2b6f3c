#include "client/readers/folds_file.h"

#include "client/cpp/text.h"
#include "client/readers/bag_matcher.h"
#include "client/readers/delimited.h"
#include "client/readers/limits.h"
#include "client/readers/numbers.h"
#include "core/base/spelling.h"
#include "core/base/status.h"

namespace milserve::client {
namespace {

constexpr size_t kMaxRepeats = 100;

// Any column that names a bag, a patient or a label is no repeat.
absl::StatusOr<std::vector<size_t>> FindRepeats(const Header& header) {
  std::vector<size_t> columns;
  for (size_t i = 0; i < header.names.size(); ++i) {
    const std::string& name = header.names[i];
    if (!header.IsNameless(i) && NameKey(name) != kLabelNames.front() && !NamesAnId(name)) {
      columns.push_back(i);
    }
  }
  if (columns.empty() || columns.size() > kMaxRepeats) {
    return Invalid("it needs 1 to ", kMaxRepeats, " columns of folds, but has ", columns.size());
  }
  return columns;
}

// 1 and 1.0 are one fold: pandas writes the second in a column that has blanks.
std::string FoldName(absl::string_view cell) {
  if (MeansMissing(cell)) return "";
  const std::optional<double> number = ParseDouble(cell);
  return number ? NumberText(*number) : std::string(cell);
}

absl::StatusOr<FoldsFile> Read(const std::string& path, const std::vector<Bag>& bags) {
  const std::vector<std::string> keys(kIdNames.begin(), kIdNames.end());
  MILSERVE_ASSIGN_OR_RETURN(DelimitedFile file, DelimitedFile::Open(path, keys, std::nullopt));
  MILSERVE_ASSIGN_OR_RETURN(const Column id_column, file.header().Find("--folds", "", kIdNames));
  if (!id_column) return Invalid("it needs a header of bag_id and one column for each repeat");
  MILSERVE_ASSIGN_OR_RETURN(const std::vector<size_t> columns, FindRepeats(file.header()));

  FoldsFile folds;
  folds.repeats.assign(columns.size(), std::vector<std::string>(bags.size()));
  BagMatcher matcher(bags);
  std::vector<bool> listed(bags.size());
  std::vector<std::string> unknown;
  const auto add_row = [&](Cells cells, size_t) -> absl::Status {
    const absl::string_view id = Trim(cells[*id_column]);
    MILSERVE_ASSIGN_OR_RETURN(const std::optional<size_t> bag, matcher.Match(id));
    if (!bag) {
      unknown.emplace_back(id);
      return unknown.size() > kMaxBags ? TooManyBags() : absl::OkStatus();
    }
    for (size_t repeat = 0; repeat < columns.size(); ++repeat) {
      const std::string fold = FoldName(Trim(cells[columns[repeat]]));
      MILSERVE_RETURN_IF_ERROR(CheckText("fold", fold));
      std::string& held = folds.repeats[repeat][*bag];
      if (listed[*bag] && ValueKey(held) != ValueKey(fold)) {
        return Invalid("bag ", Quote(id), " is listed twice, with different folds");
      }
      held = fold;
    }
    listed[*bag] = true;
    return absl::OkStatus();
  };
  MILSERVE_RETURN_IF_ERROR(file.ForEachRow(add_row));
  for (std::vector<std::string>& repeat : folds.repeats) repeat = UnifySpellings(repeat);

  std::vector<std::string> unlisted;
  for (size_t i = 0; i < bags.size(); ++i) {
    if (!listed[i]) unlisted.push_back(bags[i].id);
  }
  if (!unlisted.empty()) {
    return Invalid("it lacks ", Count(unlisted.size(), "bag"),
                   " of the data: ", QuotedList(unlisted),
                   "; list a bag with blank cells to only train on it");
  }
  if (!unknown.empty()) {
    folds.warnings.push_back(absl::StrCat("the folds file lists ", Count(unknown.size(), "bag"),
                                          " that the data lacks: ", QuotedList(unknown)));
  }
  return folds;
}

}  // namespace

absl::StatusOr<FoldsFile> ReadFolds(const std::string& path, const std::vector<Bag>& bags) {
  absl::StatusOr<FoldsFile> folds = Read(path, bags);
  MILSERVE_RETURN_IF_ERROR(Within(folds.status(), Printable(path)));
  return folds;
}

}  // namespace milserve::client
