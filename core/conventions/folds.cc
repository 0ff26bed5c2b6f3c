#include "core/conventions/folds.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "core/base/spelling.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/conventions/words.h"

namespace milserve {
namespace {

// Whether a cell such as "train_1" or "external" is more likely a side of a split than a fold.
bool HintsAtASplit(const std::string& cell) {
  return std::ranges::any_of(WordsOf(cell), [](const std::string& word) {
    return word.starts_with("train") || Holds(kUnclearSides, word);
  });
}

// Read as folds, the sides of a split would each be tested.
absl::Status RefuseUnclearSplit(const TextColumn& column) {
  const bool of_flags = std::ranges::any_of(WordsOf(column.name),
                                            [](const auto& word) { return !!SplitPartOf(word); }) &&
                        std::ranges::all_of(column.cells, [](const auto& cell) {
                          return MeansMissing(cell) || ParseFlag(cell);
                        });
  if (!of_flags && std::ranges::none_of(column.cells, HintsAtASplit)) return absl::OkStatus();
  return Invalid(column.name.empty() ? "it" : "column " + Quote(column.name),
                 " looks like one split and not like folds; write train or test in its cells. If ",
                 "they are folds, number them from 1");
}

// As in scikit-learn, -1 is none.
bool IsNoFold(const std::string& cell) { return MeansMissing(cell) || NumberOf(cell) == -1.0; }

bool IsTrainPart(const std::string& cell) { return SplitPartOf(cell) == SplitPart::kTrain; }

}  // namespace

std::optional<SplitPart> SplitPartOf(absl::string_view word) {
  std::vector<std::string> words = WordsOf(word);
  std::erase_if(words, [](const std::string& one) { return Holds(kSplitFillers, one); });
  const std::string key = absl::StrJoin(words, "");
  absl::string_view stem = absl::StripPrefix(key, "is");
  for (const char* ending : {"set", "split", "ids", "id"}) absl::ConsumeSuffix(&stem, ending);
  if (Holds(kTrainWords, stem)) return SplitPart::kTrain;
  if (Holds(kValidationWords, stem)) return SplitPart::kValidation;
  if (Holds(kTestWords, stem)) return SplitPart::kTest;
  return std::nullopt;
}

absl::StatusOr<FoldCells> ReadFoldCells(const TextColumn& column) {
  std::vector<std::string> cells = column.cells;
  // Among plain numbers, these are a spreadsheet's ways to write -1.
  if (std::ranges::any_of(cells, [](const auto& cell) { return NumberOf(cell).has_value(); })) {
    const auto is_minus_one = [](const auto& cell) {
      return Holds("-1 \u22121 (1) 1-", TextKey(cell));
    };
    std::ranges::replace_if(cells, is_minus_one, "-1");
  }
  // Beside numbered folds, train can only mean a bag that none of them tests.
  const bool numbered =
      std::ranges::any_of(cells,
                          [](const auto& cell) { return NumberOf(cell) && !IsNoFold(cell); }) &&
      std::ranges::all_of(cells, [](const auto& cell) {
        return NumberOf(cell) || IsNoFold(cell) || IsTrainPart(cell);
      });
  FoldCells read;
  if (numbered ||
      std::ranges::none_of(cells, [](const auto& cell) { return !!SplitPartOf(cell); })) {
    TextColumn folds{column.name};
    for (const std::string& cell : cells)
      folds.cells.push_back(IsNoFold(cell) || IsTrainPart(cell) ? ""
                            : NumberOf(cell)                    ? ValueKey(cell)
                                                                : cell);
    MILSERVE_RETURN_IF_ERROR(RefuseUnclearSplit(folds));
    read.folds = UnifySpellings(folds.cells);
    return read;
  }
  for (const std::string& cell : cells) {
    const std::optional<SplitPart> part = SplitPartOf(cell);
    if (!part && !IsNoFold(cell))
      return Invalid(Quote(cell), " stands among cells of train, val or test; write one of those");
    if (part == SplitPart::kValidation) read.validation.push_back(read.folds.size());
    read.folds.emplace_back(part == SplitPart::kTest ? "test" : "");
  }
  if (std::ranges::count(read.folds, "test") == 0)
    return Invalid("a split marks no bag as test; to test its val bags, call them test");
  return read;
}

std::string DescribeValidationBags(size_t count) {
  return absl::StrCat(
      "only the bags marked test are tested. Those marked val (", count,
      ") are trained on, since settings are chosen by folds within the training bags");
}

}  // namespace milserve
