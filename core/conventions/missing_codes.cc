#include "core/conventions/missing_codes.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "core/base/spelling.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/conventions/words.h"

namespace milserve {
namespace {

bool IsUsualCode(double value) { return Holds(kMissingCodes, absl::StrCat(value)); }

// Those of the entries that apply to the column.
absl::StatusOr<std::set<double>> NumbersFor(const char* flag, std::span<const std::string> entries,
                                            const std::string& column) {
  std::set<double> numbers;
  for (const std::string& entry : entries) {
    const size_t equals = entry.rfind('=');
    const std::optional<double> number = NumberOf(entry.substr(equals + 1));
    if (!number) return Invalid(flag, " takes NUMBER or COLUMN=NUMBER, not ", Quote(entry));
    if (equals == std::string::npos || NameKey(entry.substr(0, equals)) == NameKey(column))
      numbers.insert(*number);
  }
  return numbers;
}

// What a column holds: how many bags have each number, and how many different words.
struct ColumnValues {
  std::string name;
  std::map<double, size_t> numbers = {};
  size_t words = 0;
};

ColumnValues ValuesOf(std::string name, std::span<const std::string> cells) {
  ColumnValues column{std::move(name)};
  std::set<std::string> words;
  for (const std::string& cell : cells) {
    if (const std::optional<double> number = NumberOf(cell)) {
      ++column.numbers[*number];
    } else if (!MeansMissing(cell)) {
      words.insert(TextKey(cell));
    }
  }
  column.words = words.size();
  return column;
}

std::vector<double> FindCodes(const ColumnValues& column, const std::set<double>& real) {
  std::vector<double> codes;
  std::set<double> others;
  for (const auto& [number, bags] : column.numbers) {
    if (IsUsualCode(number) && !real.contains(number)) {
      codes.push_back(number);
    } else {
      others.insert(number);
    }
  }
  // Among words, such as tumour and normal, any code stands apart.
  if (column.words > 1 && others.empty()) return codes;
  if (others.size() < 2) return {};
  // A code that lies near the others is one of them, and may bring the next one near.
  const auto is_near = [&](double code) {
    if (StandsApartAsCode(code, *others.begin(), *others.rbegin())) return false;
    others.insert(code);
    return true;
  };
  while (std::erase_if(codes, is_near) > 0) {
  }
  return codes;
}

absl::Status RefuseCodesIn(const ColumnValues& column, std::span<const std::string> real_values) {
  MILSERVE_ASSIGN_OR_RETURN(const std::set<double> real,
                            NumbersFor("--real-values", real_values, column.name));
  const std::vector<double> codes = FindCodes(column, real);
  if (codes.empty()) return absl::OkStatus();
  const bool named = !column.name.empty() && !absl::StrContains(column.name, ',');
  size_t bags = 0;
  std::vector<std::string> entries;
  entries.reserve(codes.size());
  for (const double code : codes) {
    bags += column.numbers.at(code);
    entries.push_back(absl::StrCat(named ? column.name + "=" : "", code));
  }
  const std::string list = ShellWord(absl::StrJoin(entries, ","));
  return Invalid(
      column.name.empty() ? "the label" : Quote(column.name), " is ", absl::StrJoin(codes, " or "),
      " for ", Count(bags, "bag"),
      ", which stands far apart from its other values and is a usual code for a missing ",
      "one. If it is, add --missing-codes ", list, "; if it is real, add --real-values ", list);
}

}  // namespace

absl::Status BlankMissingCodes(std::span<const std::string> codes, TextColumn& column) {
  MILSERVE_ASSIGN_OR_RETURN(const std::set<double> missing,
                            NumbersFor("--missing-codes", codes, column.name));
  for (std::string& cell : column.cells) {
    if (const auto number = NumberOf(cell); number && missing.contains(*number)) cell.clear();
  }
  return absl::OkStatus();
}

absl::Status RefuseMissingCodes(BagList bags, const Study& study, const std::string& label_column,
                                std::span<const std::string> real_values) {
  std::vector<std::string> cells(bags.size());
  if (TaskOf(study.outcome).one_class()) {
    std::ranges::transform(bags, cells.begin(), &LabelledBag::label);
    MILSERVE_RETURN_IF_ERROR(RefuseCodesIn(ValuesOf(label_column, cells), real_values));
  } else if (!TaskOf(study.outcome).labels()) {
    ColumnValues column{study.outcome.names(0)};
    for (const LabelledBag& bag : bags) {
      if (!bag.values.empty() && !std::isnan(bag.values[0])) ++column.numbers[bag.values[0]];
    }
    MILSERVE_RETURN_IF_ERROR(RefuseCodesIn(column, real_values));
  }
  for (size_t i = 0; i < study.covariates.size(); ++i) {
    std::ranges::transform(bags, cells.begin(), [&](const auto& bag) { return bag.covariates[i]; });
    // As a category of its own, a code misleads nobody.
    const ColumnValues column = ValuesOf(study.covariates[i].name(), cells);
    if (!study.covariates[i].categorical() && column.words == 0)
      MILSERVE_RETURN_IF_ERROR(RefuseCodesIn(column, real_values));
  }
  return absl::OkStatus();
}

bool StandsApartAsCode(double value, double least, double most) {
  const double gap = std::max(least - value, value - most);
  if (!(gap > 0) || !IsUsualCode(value)) return false;
  // These two are also common as real values. The class -1 beside 0 and 1 is one.
  if (value == 9) return gap >= 2 * (most - least) && value > most && most <= 3;
  if (value == -1) return least >= 0 && gap > std::max(2.0, (most - least) / 2);
  return gap > most - least || (value < 0 && least >= 0);
}

}  // namespace milserve
