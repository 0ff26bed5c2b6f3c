#include "client/readers/study/outcomes.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "client/cpp/text.h"
#include "client/readers/io/numbers.h"
#include "client/readers/limits.h"
#include "client/readers/study/events.h"
#include "core/base/spelling.h"
#include "core/base/status.h"

namespace milserve::client {
namespace {

using CellParser = absl::FunctionRef<std::optional<double>(const std::string&)>;

// Appends one value to each bag.
absl::Status AddValues(const Fact& fact, CellParser parse, absl::string_view wanted,
                       std::vector<Bag>& bags) {
  std::set<std::string> seen;
  std::vector<std::string> faults;
  for (size_t i = 0; i < bags.size(); ++i) {
    const std::string& cell = fact.Of(i);
    const std::optional<double> value = MeansMissing(cell) ? NAN : parse(cell);
    bags[i].values.push_back(value.value_or(NAN));
    if (!value && seen.insert(cell).second) {
      faults.push_back(absl::StrCat(Quote(cell), " (bag ", Quote(bags[i].id), ")"));
    }
  }
  if (faults.empty()) return absl::OkStatus();
  return Invalid("column ", Quote(fact.name), " has ", List(faults, 5), ", but it takes ", wanted,
                 "; correct that, or leave the cell blank if it is unknown");
}

absl::Status AddMeasurements(const Fact& fact, std::vector<Bag>& bags) {
  const auto parse = [](const std::string& cell) {
    const std::optional<double> number = ParseDouble(cell);
    return number && std::abs(*number) <= kMaxMagnitude ? number : std::nullopt;
  };
  return AddValues(fact, parse, "plain numbers, without units or thousands separators", bags);
}

absl::Status AddYesOrNo(const Fact& fact, std::vector<Bag>& bags) {
  static constexpr std::array kYes = {"positive", "pos", "present", "mutated", "mutant", "mut"};
  static constexpr std::array kNo = {"negative", "neg", "absent", "wildtype", "wild-type", "wt"};
  // Beside 0, some tables use -1 for uncertain.
  const bool has_no = std::ranges::any_of(
      fact.values, [](const std::string& cell) { return ParseFlag(cell) == false; });
  const auto parse = [&](const std::string& cell) -> std::optional<double> {
    if (const std::optional<bool> flag = ParseFlag(cell)) return *flag;
    const std::string word = NameKey(cell);
    if (std::ranges::count(kYes, word) > 0) return 1;
    if (std::ranges::count(kNo, word) > 0 || (!has_no && ParseDouble(cell) == -1.0)) return 0;
    return std::nullopt;
  };
  return AddValues(fact, parse, "1 or 0, or yes or no, as one of several labels", bags);
}

absl::Status AddEvents(const Fact& fact, bool censored, BagCollection& data) {
  const StatusColumn column{fact.name, censored};
  std::set<std::string> events;
  const auto parse = [&](const std::string& cell) -> std::optional<double> {
    const std::optional<bool> event = IsEvent(cell, column);
    if (event == true) events.insert(ParseDouble(cell) ? ValueKey(cell) : cell);
    return event;
  };
  MILSERVE_RETURN_IF_ERROR(AddValues(fact, parse,
                                     censored ? "1 for censored and 0 for an event"
                                              : "1 for an event and 0 for none, or Dead and Alive",
                                     data.bags));
  data.outcome.set_event_meaning(EventMeaning(column, events));
  (censored ? data.roles.censored : data.roles.event) = fact.name;
  return absl::OkStatus();
}

// Such as "61 years", ">89" or "1 234", which would otherwise each become a category.
absl::Status RefuseDressedNumbers(const Fact& fact) {
  constexpr size_t kMostCodes = 10;
  std::set<std::string> numeric;
  const std::string* dressed = nullptr;
  for (const std::string& cell : fact.values) {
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
  return Invalid("the covariate ", Quote(fact.name), " looks like a measurement, but ",
                 Quote(*dressed), " is not a plain number. Write one, or leave the cell blank; ",
                 "if the values are codes, add --categorical ", Printable(fact.name));
}

// Such as "female." beside "female".
void WarnOfLoneCategories(const Fact& fact, std::vector<std::string>& warnings) {
  std::map<std::string, size_t> counts;
  for (const std::string& cell : UnifySpellings(fact.values)) {
    if (!MeansMissing(cell) && !NumberOf(cell)) ++counts[cell];
  }
  std::vector<std::string> lone;
  for (const auto& [category, bags] : counts) {
    if (bags == 1) lone.push_back(category);
  }
  if (lone.empty()) return;
  warnings.push_back(absl::StrCat("the covariate ", Quote(fact.name), " has categories of only ",
                                  "one bag: ", QuotedList(lone), "; check their spelling"));
}

}  // namespace

absl::Status AssignOutcomes(const Facts& facts, BagCollection& data) {
  if (facts.outcome.empty()) return absl::OkStatus();
  const Fact& first = facts.outcome.front();
  data.outcome.set_task(facts.task);
  if (facts.task == v1::TASK_CLASSES) {
    data.roles.label = first.name;
    for (size_t i = 0; i < data.bags.size(); ++i) data.bags[i].label = first.Of(i);
    return absl::OkStatus();
  }
  if (facts.task == v1::TASK_SURVIVAL) {
    data.outcome.add_names(data.roles.time = first.name);
    MILSERVE_RETURN_IF_ERROR(AddMeasurements(first, data.bags));
    return AddEvents(facts.outcome.back(), facts.censored, data);
  }
  for (const Fact& fact : facts.outcome) {
    data.outcome.add_names(fact.name);
    MILSERVE_RETURN_IF_ERROR(facts.task == v1::TASK_REGRESSION ? AddMeasurements(fact, data.bags)
                                                               : AddYesOrNo(fact, data.bags));
  }
  data.roles.label = absl::StrJoin(data.outcome.names(), ",");
  return absl::OkStatus();
}

absl::Status AssignCovariates(const Facts& facts, const ReadOptions& options, BagCollection& data) {
  const bool of_model = options.model_width > 0;
  std::vector<std::string> absent;
  for (size_t i = 0; i < options.covariates.size(); ++i) {
    const std::string& given = options.covariates[i];
    if (i >= facts.covariates.size() || facts.covariates[i].name.empty()) {
      absent.push_back(given);
      continue;
    }
    const Fact& fact = facts.covariates[i];
    v1::Covariate& covariate = data.covariates.emplace_back();
    covariate.set_name(of_model ? given : fact.name);
    covariate.set_categorical(std::ranges::count(options.categorical, NameKey(given), NameKey) > 0);
    if (!of_model && !covariate.categorical()) MILSERVE_RETURN_IF_ERROR(RefuseDressedNumbers(fact));
    if (!of_model) WarnOfLoneCategories(fact, data.warnings);
    for (size_t bag = 0; bag < data.bags.size(); ++bag) {
      data.bags[bag].covariates.push_back(MeansMissing(fact.Of(bag)) ? "" : fact.Of(bag));
    }
  }
  if (absent.empty()) return absl::OkStatus();
  return Invalid(of_model ? "the model takes covariates, but " : "--covariates: ",
                 "there is no column ", QuotedList(absent),
                 options.labels.empty() ? "; give a table that has them with --labels"
                                        : "; add it to the label table");
}

absl::Status AssignStrata(const Facts& facts, const ReadOptions& options, BagCollection& data) {
  for (size_t i = 0; i < options.strata.size(); ++i) {
    if (i >= facts.strata.size() || facts.strata[i].name.empty()) {
      return Invalid("there is no column ", Quote(options.strata[i]), " to divide the bags by",
                     options.labels.empty() ? "; give a table that has it with --labels"
                                            : "; add it to the label table");
    }
    data.strata.push_back(facts.strata[i].name);
    std::vector<std::string> values = UnifySpellings(facts.strata[i].values);
    values.resize(data.bags.size());
    for (size_t bag = 0; bag < values.size(); ++bag) {
      data.bags[bag].strata.push_back(MeansMissing(values[bag]) ? "" : values[bag]);
    }
  }
  return absl::OkStatus();
}

}  // namespace milserve::client
