#include "core/conventions/outcomes.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "absl/functional/function_ref.h"
#include "absl/strings/ascii.h"
#include "core/bags/limits.h"
#include "core/base/spelling.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/conventions/events.h"
#include "core/conventions/gaps.h"
#include "core/conventions/missing_codes.h"
#include "core/conventions/words.h"

namespace milserve {
namespace {

using BagIds = std::span<const std::string>;
using Numbers = absl::StatusOr<std::vector<double>>;

Numbers ReadCells(const TextColumn& column, BagIds ids, absl::string_view wanted,
                  absl::FunctionRef<std::optional<double>(const std::string&)> parse) {
  std::vector<double> values;
  values.reserve(ids.size());
  std::set<std::string> seen;
  std::vector<std::string> faults;
  for (size_t i = 0; i < ids.size(); ++i) {
    const std::string& cell = column.cells[i];
    const std::optional<double> value = MeansMissing(cell) ? NAN : parse(cell);
    values.push_back(value.value_or(NAN));
    if (!value && seen.insert(cell).second)
      faults.push_back(absl::StrCat(Quote(cell), " (bag ", Quote(ids[i]), ")"));
  }
  if (faults.empty()) return values;
  return Invalid("column ", Quote(column.name), " has ", List(faults, 5), ", but it takes ", wanted,
                 "; correct that, or leave the cell blank if it is unknown");
}

Numbers ReadMeasurements(const TextColumn& column, BagIds ids) {
  return ReadCells(column, ids, "plain numbers, without bounds, units or thousands separators",
                   [](const std::string& cell) {
                     const std::optional<double> number = NumberOf(cell);
                     return number && std::abs(*number) <= kMaxMagnitude ? number : std::nullopt;
                   });
}

Numbers ReadYesOrNo(const TextColumn& column, BagIds ids) {
  // Beside 0, some tables use -1 for uncertain.
  const bool has_no = std::ranges::count(column.cells, false, ParseFlag) > 0;
  return ReadCells(column, ids, "1 or 0, or yes or no, as one of several labels",
                   [&](const std::string& cell) -> std::optional<double> {
                     if (const std::optional<bool> flag = ParseFlag(cell)) return *flag;
                     const std::string word = NameKey(cell);
                     if (Holds(kYesCells, word)) return 1;
                     if (Holds(kNoCells, word) || (!has_no && NumberOf(cell) == -1.0)) return 0;
                     return std::nullopt;
                   });
}

Numbers ReadEvents(const TextColumn& column, const StatusColumn& status, BagIds ids) {
  MILSERVE_RETURN_IF_ERROR(CheckStatus(status, column.cells));
  const char* wanted = !status.event_value.empty() ? "an --event-value, or a clear sign of no event"
                       : status.censored
                           ? "1 for censored and 0 for an event"
                           : "1 for an event and 0 for none, Dead and Alive, or an --event-value";
  return ReadCells(column, ids, wanted, [&](const std::string& cell) -> std::optional<double> {
    return IsEvent(cell, status);
  });
}

// Of two columns, that of the events is the one which the other bags leave blank more often.
Numbers ReadTimes(std::span<const TextColumn> columns, std::span<const double> events, BagIds ids,
                  BagOutcomes& read) {
  std::vector<std::vector<double>> times;
  std::vector<int> leaning(columns.size());
  for (size_t column = 0; column < columns.size(); ++column) {
    MILSERVE_ASSIGN_OR_RETURN(times.emplace_back(), ReadMeasurements(columns[column], ids));
    for (size_t i = 0; i < ids.size(); ++i) {
      if (!std::isnan(times[column][i])) leaning[column] += (events[i] == 1) - (events[i] == 0);
    }
  }
  const size_t own = std::ranges::max_element(leaning) - leaning.begin();
  read.outcome.add_names(columns[own].name);
  if (columns.size() == 1) return times.front();
  for (size_t i = 0; i < ids.size(); ++i) {
    if (events[i] != 1 && !std::isnan(times[1 - own][i])) times[own][i] = times[1 - own][i];
  }
  read.warnings.push_back(absl::StrCat("the time is ", Quote(columns[own].name),
                                       " for bags with an event, and ",
                                       Quote(columns[1 - own].name), " for the others"));
  return times[own];
}

absl::StatusOr<std::vector<std::vector<double>>> ReadSurvival(const OutcomeTable& table, BagIds ids,
                                                              const StudyAnswers& answers,
                                                              BagOutcomes& read) {
  const TextColumn& column = table.columns.back();
  const StatusColumn status{column.name, table.censored, answers.event_value};
  MILSERVE_ASSIGN_OR_RETURN(const std::vector<double> events, ReadEvents(column, status, ids));
  read.outcome.set_event_meaning(EventMeaning(status, column.cells));
  MILSERVE_ASSIGN_OR_RETURN(
      const std::vector<double> times,
      ReadTimes(std::span(table.columns).first(table.columns.size() - 1), events, ids, read));
  MILSERVE_RETURN_IF_ERROR(CheckGapsInTimes(read.outcome.names(0), times, events));
  return std::vector{times, events};
}

}  // namespace

absl::StatusOr<BagOutcomes> ReadOutcomes(OutcomeTable table, BagIds ids,
                                         const StudyAnswers& answers) {
  const bool survival = TaskOf(table.task).timed();
  const size_t least = survival ? 2 : 1;
  const size_t most = TaskOf(table.task).labels() ? kMaxClasses : survival ? 3 : 1;
  if (table.columns.size() < least || table.columns.size() > most) {
    return Invalid("the outcome has ", Count(table.columns.size(), "column"),
                   ", but its task takes ", least, " to ", most);
  }
  if (!survival && !answers.event_value.empty())
    return Invalid("--event-value is for survival, but the task is another");
  for (TextColumn& column : table.columns)
    MILSERVE_RETURN_IF_ERROR(BlankMissingCodes(answers.missing_codes, column));
  BagOutcomes read;
  read.outcome.set_task(table.task);
  if (TaskOf(table.task).one_class()) {
    read.labels = std::move(table.columns.front().cells);
    return read;
  }
  std::vector<std::vector<double>> columns;
  if (survival) {
    MILSERVE_ASSIGN_OR_RETURN(columns, ReadSurvival(table, ids, answers, read));
  } else {
    for (const TextColumn& column : table.columns) {
      read.outcome.add_names(column.name);
      MILSERVE_ASSIGN_OR_RETURN(columns.emplace_back(), TaskOf(table.task).number()
                                                            ? ReadMeasurements(column, ids)
                                                            : ReadYesOrNo(column, ids));
    }
  }
  read.values.resize(ids.size());
  for (const std::vector<double>& column : columns) {
    for (size_t i = 0; i < ids.size(); ++i) read.values[i].push_back(column[i]);
  }
  return read;
}

absl::Status RefuseDressedNumbers(const TextColumn& covariate) {
  constexpr size_t kMostCodes = 10;
  std::set<std::string> numeric;
  const std::string* dressed = nullptr;
  for (const std::string& cell : covariate.cells) {
    if (MeansMissing(cell)) continue;
    const size_t digit = cell.find_first_of("0123456789");
    if (digit != std::string::npos &&
        std::ranges::none_of(cell.substr(0, digit), absl::ascii_isalpha)) {
      numeric.insert(cell);
    }
    if (dressed == nullptr && !NumberOf(cell)) dressed = &cell;
  }
  if (dressed == nullptr) return absl::OkStatus();
  const bool is_bound =
      (dressed->starts_with('<') || dressed->starts_with('>')) &&
      std::ranges::any_of(numeric, [](const auto& one) { return !!NumberOf(one); });
  if (numeric.size() <= kMostCodes && !is_bound) return absl::OkStatus();
  return Invalid("the covariate ", Quote(covariate.name), " looks like a measurement, but ",
                 Quote(*dressed), " is not a plain number. Write one, or leave the cell blank; ",
                 "if the values are codes, add --categorical ", ShellWord(covariate.name));
}

std::string DescribeLoneCategories(const TextColumn& covariate) {
  std::map<std::string, size_t> counts;
  for (const std::string& cell : UnifySpellings(covariate.cells)) {
    if (!MeansMissing(cell) && !NumberOf(cell)) ++counts[cell];
  }
  std::vector<std::string> lone;
  for (const auto& [category, bags] : counts) {
    if (bags == 1) lone.push_back(category);
  }
  if (lone.empty()) return "";
  return absl::StrCat("the covariate ", Quote(covariate.name),
                      " has categories of only one bag: ", QuotedList(lone),
                      "; check their spelling");
}

}  // namespace milserve
