#include "client/readers/study/folds_file.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <set>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "client/readers/io/bag_folder.h"
#include "client/readers/io/numbers.h"
#include "client/readers/limits.h"
#include "client/readers/study/bag_matcher.h"
#include "client/readers/study/label_table.h"
#include "client/readers/tables/joined_table.h"
#include "core/base/spelling.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/conventions/folds.h"

namespace milserve::client {
namespace {

constexpr size_t kMaxRepeats = 100;

// What a table says of one bag in one repeat: a fold, or a part of a split.
struct Placement {
  absl::string_view id;
  std::string place;
  size_t line = 0;
};

struct Repeat {
  // That of its column, if it is one.
  std::string name = {};
  std::vector<Placement> placements = {};
};

template <typename Test>
bool AnyKnownCell(const TextTable& table, size_t column, Test test) {
  for (size_t row = 0; row < table.rows(); ++row) {
    if (!MeansMissing(table.Cell(row, column)) && test(table.Cell(row, column))) return true;
  }
  return false;
}

bool HoldsFlags(const TextTable& table, size_t column) {
  return !AnyKnownCell(table, column, [](absl::string_view cell) { return !ParseFlag(cell); });
}

bool NamesFolds(absl::string_view column) {
  const std::string key = NameKey(column);
  return std::ranges::any_of(std::array{"fold", "split", "repeat"},
                             [&](const char* word) { return absl::StrContains(key, word); });
}

// The ids stand under train, val and test.
Repeat SplitOfLists(const TextTable& table, const std::vector<size_t>& parts) {
  Repeat repeat;
  for (const size_t column : parts) {
    for (size_t row = 0; row < table.rows(); ++row) {
      const absl::string_view id = table.Cell(row, column);
      if (id.empty()) continue;
      repeat.placements.push_back({id, table.header().names[column], table.line(row)});
    }
  }
  return repeat;
}

// True or False stands under train, val and test.
Repeat SplitOfFlags(const TextTable& table, size_t id, const std::vector<size_t>& parts) {
  Repeat repeat;
  for (size_t row = 0; row < table.rows(); ++row) {
    const size_t before = repeat.placements.size();
    const auto place = [&](const std::string& part) {
      repeat.placements.push_back({table.Cell(row, id), part, table.line(row)});
    };
    for (const size_t column : parts) {
      if (ParseFlag(table.Cell(row, column)).value_or(false)) place(table.header().names[column]);
    }
    if (repeat.placements.size() == before) place("");
  }
  return repeat;
}

// The columns that describe a bag, where the label table also holds the folds.
std::set<std::string> FactKeys(const BagCollection& data) {
  const ColumnRoles& roles = data.roles;
  std::set<std::string> keys = {kLabelNames.front()};
  for (const std::string& name : {roles.label, roles.time, roles.event, roles.censored}) {
    for (const absl::string_view one : absl::StrSplit(name, ',', absl::SkipEmpty())) {
      if (!NumberOf(one)) keys.insert(NameKey(one));
    }
  }
  return keys;
}

class FoldsReader {
 public:
  explicit FoldsReader(const BagCollection& data) : data_(data), matcher_(data.bags) {}

  absl::Status AddFile(const std::string& path) {
    MILSERVE_ASSIGN_OR_RETURN(const TextTable table, TextTable::Read(path, {}));
    MILSERVE_ASSIGN_OR_RETURN(const std::vector<Repeat> repeats, FindRepeats(table));
    for (const Repeat& repeat : repeats) MILSERVE_RETURN_IF_ERROR(AddRepeat(repeat));
    return absl::OkStatus();
  }

  absl::Status AddFolder(const std::filesystem::path& folder) {
    MILSERVE_ASSIGN_OR_RETURN(std::vector<std::string> names, ListFilesBelow(folder));
    // splits_2 comes before splits_10.
    std::ranges::stable_sort(names, {}, &std::string::size);
    const std::set<std::string> all(names.begin(), names.end());
    std::vector<std::string> unread;
    for (const std::string& name : names) {
      // CLAM writes each split twice, and a table of counts.
      absl::string_view stem = name;
      const bool is_twin = (absl::ConsumeSuffix(&stem, "_bool.csv") ||
                            absl::ConsumeSuffix(&stem, "_descriptor.csv")) &&
                           all.contains(absl::StrCat(stem, ".csv"));
      if (is_twin || !IsTableFile(name)) {
        unread.push_back(name);
      } else {
        MILSERVE_RETURN_IF_ERROR(Within(AddFile(folder / name), Printable(name)));
      }
    }
    if (folds_.repeats.empty()) return Invalid("the folder holds no .csv or .tsv files");
    if (!unread.empty()) folds_.warnings.push_back("not read as splits: " + QuotedList(unread, 5));
    return absl::OkStatus();
  }

  FoldsFile Finish() && {
    if (!validated_.empty()) folds_.warnings.push_back(DescribeValidationBags(validated_.size()));
    if (!unknown_.empty()) {
      folds_.warnings.push_back(absl::StrCat(
          "the folds file lists ", Count(unknown_.size(), "bag"),
          " that the data lacks: ", QuotedList(std::vector(unknown_.begin(), unknown_.end()))));
    }
    return std::move(folds_);
  }

 private:
  absl::StatusOr<std::vector<Repeat>> FindRepeats(const TextTable& table) {
    const Header& header = table.header();
    std::vector<size_t> parts;
    bool are_flags = true;
    for (size_t i = 0; i < header.names.size(); ++i) {
      if (!SplitPartOf(header.names[i])) continue;
      parts.push_back(i);
      are_flags &= HoldsFlags(table, i);
    }
    if (parts.size() > 1 && !are_flags) return std::vector{SplitOfLists(table, parts)};
    absl::StatusOr<size_t> id = FindIdColumn(table, "", matcher_);
    if (!id.ok() && !parts.empty() && header.IsNameless(0)) id = 0;
    if (!id.ok()) {
      return Invalid("it needs a header of bag_id and one column for each repeat, or lists of ",
                     "ids under train and test");
    }
    if (!parts.empty() && are_flags) return std::vector{SplitOfFlags(table, *id, parts)};
    return RepeatsOfColumns(table, *id);
  }

  absl::StatusOr<std::vector<size_t>> FindRepeatColumns(const TextTable& table, size_t id) {
    const Header& header = table.header();
    const std::set<std::string> facts = FactKeys(data_);
    std::vector<size_t> splits;
    std::vector<size_t> named;
    std::vector<size_t> others;
    bool has_facts = false;
    for (size_t i = 0; i < header.names.size(); ++i) {
      const std::string& name = header.names[i];
      if (i == id || header.IsNameless(i) || NamesAnId(name)) continue;
      if (facts.contains(NameKey(name))) {
        has_facts = true;
      } else if (AnyKnownCell(table, i, SplitPartOf)) {
        splits.push_back(i);
      } else {
        (NamesFolds(name) ? named : others).push_back(i);
      }
    }
    if (!splits.empty() && !named.empty()) {
      return Invalid("column ", Quote(header.names[named.front()]), " names folds, while another ",
                     "has cells of train or test; remove the one that is not meant");
    }
    std::vector<size_t> columns = splits.empty() ? named : splits;
    std::vector<std::string> other_names;
    other_names.reserve(others.size());
    for (const size_t column : others) other_names.push_back(header.names[column]);
    if (columns.empty()) {
      if (has_facts && others.size() > 1) {
        return Invalid("which of the columns ", QuotedList(other_names), " hold folds? Put the ",
                       "word fold into their names");
      }
      columns = others;
    } else if (!others.empty()) {
      folds_.warnings.push_back("not read as splits: " + QuotedList(other_names));
    }
    if (columns.empty() || columns.size() > kMaxRepeats) {
      return Invalid("it needs 1 to ", kMaxRepeats, " columns of folds, but has ", columns.size());
    }
    return columns;
  }

  absl::StatusOr<std::vector<Repeat>> RepeatsOfColumns(const TextTable& table, size_t id) {
    MILSERVE_ASSIGN_OR_RETURN(const std::vector<size_t> columns, FindRepeatColumns(table, id));
    std::vector<Repeat> repeats;
    for (const size_t column : columns) {
      Repeat& repeat = repeats.emplace_back(Repeat{table.header().names[column]});
      for (size_t row = 0; row < table.rows(); ++row) {
        repeat.placements.push_back(
            {table.Cell(row, id), std::string(table.Cell(row, column)), table.line(row)});
      }
    }
    return repeats;
  }

  absl::Status Place(const Placement& placement, std::vector<std::string>& folds,
                     std::vector<bool>& listed) {
    MILSERVE_ASSIGN_OR_RETURN(const std::optional<size_t> bag, matcher_.Match(placement.id));
    if (!bag) {
      unknown_.emplace(placement.id);
      return unknown_.size() > kMaxBags ? TooManyBags() : absl::OkStatus();
    }
    MILSERVE_RETURN_IF_ERROR(CheckText("fold", placement.place));
    if (listed[*bag] && ValueKey(folds[*bag]) != ValueKey(placement.place)) {
      return Invalid("bag ", Quote(placement.id), " is listed twice, with different folds");
    }
    folds[*bag] = placement.place;
    listed[*bag] = true;
    return absl::OkStatus();
  }

  absl::Status AddRepeat(const Repeat& repeat) {
    if (folds_.repeats.size() == kMaxRepeats) {
      return Invalid("there are more repeats than the limit of ", kMaxRepeats);
    }
    std::vector<std::string> folds(data_.bags.size());
    std::vector<bool> listed(folds.size());
    for (const Placement& one : repeat.placements) {
      MILSERVE_RETURN_IF_ERROR(Within(Place(one, folds, listed), "line ", one.line));
    }
    std::vector<std::string> unlisted;
    for (size_t i = 0; i < listed.size(); ++i) {
      if (!listed[i]) unlisted.push_back(data_.bags[i].id);
    }
    if (!unlisted.empty()) {
      return Invalid("it lacks ", Count(unlisted.size(), "bag"),
                     " of the data: ", QuotedList(unlisted), "; list a bag ",
                     "as train, or with blank cells,", " to only train on it");
    }
    MILSERVE_ASSIGN_OR_RETURN(FoldCells read, ReadFoldCells({repeat.name, std::move(folds)}));
    validated_.insert(read.validation.begin(), read.validation.end());
    folds_.repeats.push_back(std::move(read.folds));
    return absl::OkStatus();
  }

  const BagCollection& data_;
  BagMatcher matcher_;
  FoldsFile folds_;
  std::set<std::string> unknown_;
  std::set<size_t> validated_;
};

}  // namespace

absl::StatusOr<FoldsFile> ReadFolds(const std::string& path, const BagCollection& data) {
  FoldsReader reader(data);
  std::error_code ignored;
  const bool is_folder = std::filesystem::is_directory(path, ignored);
  MILSERVE_RETURN_IF_ERROR(
      Within(is_folder ? reader.AddFolder(path) : reader.AddFile(path), Printable(path)));
  return std::move(reader).Finish();
}

}  // namespace milserve::client
