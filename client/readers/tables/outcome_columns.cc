#include "client/readers/tables/outcome_columns.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/str_split.h"
#include "client/readers/io/numbers.h"
#include "client/readers/limits.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/conventions/events.h"
#include "core/conventions/feature_names.h"

namespace milserve::client {
namespace {

constexpr const char* kEndpointFlags =
    "--time-column, and either --event-column (1 is an event) or --censored-column (1 is none)";

bool AsksForSurvival(const ReadOptions& options) {
  return (options.task && TaskOf(*options.task).timed()) || !options.time_column.empty() ||
         !options.event_column.empty() || !options.censored_column.empty();
}

std::vector<std::string> SplitNames(const std::string& list) {
  std::vector<std::string> names;
  for (const absl::string_view name : absl::StrSplit(list, ',', absl::SkipWhitespace())) {
    names.emplace_back(Trim(name));
  }
  return names;
}

std::string Choices(const Header& header, const std::vector<size_t>& candidates) {
  std::vector<std::string> names;
  names.reserve(candidates.size());
  for (const size_t column : candidates) names.push_back(header.Name(column));
  return names.empty() ? QuotedList(header.names) : QuotedList(names, 100);
}

// A name that a model recorded is a position only where columns have no names.
absl::StatusOr<Column> FindRecorded(const Header& header, const char* flag,
                                    const std::string& name) {
  if (header.named) return header.FindByName(flag, name);
  return header.Find(flag, name).value_or(Column());
}

// One column may have a comma in its name.
absl::StatusOr<std::vector<size_t>> FindListed(const Header& header, const char* flag,
                                               const std::string& given) {
  MILSERVE_ASSIGN_OR_RETURN(const Column whole, header.FindByName(flag, given));
  return header.FindAll(flag, whole ? std::vector{given} : SplitNames(given));
}

absl::Status FindEndpoint(const Header& header, const ReadOptions& options,
                          const std::vector<size_t>& candidates, OutcomeColumns& found) {
  found.task = options.task.value_or(v1::TASK_SURVIVAL);
  found.censored = !options.censored_column.empty();
  if (!options.time_column.empty()) {
    MILSERVE_ASSIGN_OR_RETURN(found.outcome,
                              FindListed(header, "--time-column", options.time_column));
  }
  if (found.outcome.size() > 2) return Invalid("--time-column takes one column, or two");
  Column time = found.outcome.empty() ? Column() : found.outcome.front();
  MILSERVE_ASSIGN_OR_RETURN(
      Column status, found.censored ? header.Find("--censored-column", options.censored_column)
                                    : header.Find("--event-column", options.event_column));
  const v1::Outcome& model = options.model_outcome;
  if (!time && !model.names().empty()) {
    MILSERVE_ASSIGN_OR_RETURN(time, FindRecorded(header, "--time-column", model.names(0)));
  }
  if (const auto known = StatusColumnOf(model.event_meaning()); known && !status) {
    MILSERVE_ASSIGN_OR_RETURN(status, header.FindByName("--event-column", known->name));
    found.censored = known->censored;
    found.event_value = known->event_value;
  }
  if (!time || !status) {
    return Invalid("which endpoint is it? Name its columns with ", kEndpointFlags,
                   ". The columns are ", Choices(header, candidates));
  }
  if (found.outcome.size() < 2) found.outcome = WithOtherTime(header.names, *time);
  found.outcome.push_back(*status);
  if (found.outcome.size() == 2 && OfTwoEndpoints(header.names, *time, *status)) {
    found.warnings.push_back(absl::StrCat("the time ", Quote(header.Name(time)), " and the status ",
                                          Quote(header.Name(status)),
                                          " seem to be of two different endpoints"));
  }
  return absl::OkStatus();
}

absl::Status FindLabelsOfModel(const Header& header, const v1::Outcome& model,
                               OutcomeColumns& found) {
  std::vector<std::string> lacking;
  for (const std::string& name : model.names()) {
    MILSERVE_ASSIGN_OR_RETURN(const Column column, FindRecorded(header, "--label-column", name));
    if (column) {
      found.outcome.push_back(*column);
    } else {
      lacking.push_back(name);
    }
  }
  if (found.outcome.empty()) {
    return Invalid("the model predicts ", QuotedList(lacking), ", but there is no such column; ",
                   "name it with --label-column. The columns are ", QuotedList(header.names));
  }
  if (!lacking.empty()) {
    found.warnings.push_back("there is no column for the model's labels " + QuotedList(lacking) +
                             ", so they are not tested");
  }
  return absl::OkStatus();
}

absl::Status FindUsualLabels(const Header& header, const ReadOptions& options,
                             const std::vector<size_t>& candidates, OutcomeColumns& found) {
  if (options.task && TaskOf(*options.task).labels()) {
    found.outcome = candidates;
    return absl::OkStatus();
  }
  MILSERVE_ASSIGN_OR_RETURN(const Column usual, header.Find("--label-column", "", kLabelNames));
  found.outcome = usual ? std::vector{*usual} : candidates;
  if (found.outcome.size() <= 1) return absl::OkStatus();
  return Invalid(
      "which column is the label? Name one with --label-column: ", Choices(header, candidates),
      "\nFor several yes-or-no labels, separate their ",
      "names by commas.\nFor the time to an event, say which endpoint with ", kEndpointFlags);
}

absl::Status FindOutcome(const Header& header, const ReadOptions& options,
                         const std::vector<size_t>& candidates, OutcomeColumns& found) {
  if (AsksForSurvival(options)) return FindEndpoint(header, options, candidates, found);
  if (!options.label_column.empty()) {
    MILSERVE_ASSIGN_OR_RETURN(found.outcome,
                              FindListed(header, "--label-column", options.label_column));
  } else if (!options.model_outcome.names().empty()) {
    MILSERVE_RETURN_IF_ERROR(FindLabelsOfModel(header, options.model_outcome, found));
  } else {
    MILSERVE_RETURN_IF_ERROR(FindUsualLabels(header, options, candidates, found));
  }
  const size_t count = found.outcome.size();
  found.task = options.task.value_or(count > 1 ? v1::TASK_MULTILABEL : v1::TASK_CLASSES);
  if (count > 1 && !TaskOf(found.task).labels()) {
    return Invalid("--label-column names ", count, " columns, but only --task multilabel takes ",
                   "more than one");
  }
  if (count > kMaxClasses) return Invalid("there are more labels than the limit of ", kMaxClasses);
  if (count == 1 && !options.task && NamesCensoring(header.names[found.outcome[0]])) {
    found.warnings.push_back(absl::StrCat(
        "the classes in ", Quote(header.Name(found.outcome[0])), " ignore how long each bag was ",
        "observed; for the time to an event, give --time-column and --censored-column"));
  }
  return absl::OkStatus();
}

std::vector<size_t> FindSites(const Header& header, const ReadOptions& options) {
  // More are what was measured, such as the sites of a genome.
  constexpr size_t kMostSites = 8;
  std::vector<size_t> sites;
  for (size_t i = 0;
       header.named && options.purpose != Purpose::kPredict && i < header.names.size(); ++i) {
    if (NamesASite(header.names[i])) sites.push_back(i);
  }
  if (sites.size() > kMostSites) sites.clear();
  return sites;
}

absl::Status CheckRoles(const Header& header, const OutcomeColumns& found) {
  std::set<size_t> seen;
  for (const size_t column : found.All()) {
    MILSERVE_RETURN_IF_ERROR(CheckText("column name", header.names[column]));
    if (seen.insert(column).second) continue;
    return Invalid("column ", Quote(header.Name(column)), " is named twice among the outcome ",
                   "and the covariates; it can have only one role");
  }
  return absl::OkStatus();
}

}  // namespace

std::vector<size_t> OutcomeColumns::All() const {
  std::vector<size_t> all = outcome;
  for (const Column column : covariates) {
    if (column) all.push_back(*column);
  }
  return all;
}

absl::Status CheckOutcomeFlags(const ReadOptions& options) {
  if (!options.event_column.empty() && !options.censored_column.empty()) {
    return Invalid("give --event-column or --censored-column, not both");
  }
  if (AsksForSurvival(options) && options.task && !TaskOf(*options.task).timed()) {
    return Invalid("--time-column, --event-column and --censored-column are for survival, but ",
                   "the task is another");
  }
  if (AsksForSurvival(options) && !options.label_column.empty()) {
    return Invalid("survival takes no --label-column; give ", kEndpointFlags);
  }
  if (options.covariates.size() > kMaxCovariates) {
    return Invalid("there are more covariates than the limit of ", kMaxCovariates);
  }
  for (const std::string& name : options.categorical) {
    if (std::ranges::count(options.covariates, NameKey(name), NameKey) > 0) continue;
    return Invalid("--categorical: ", Quote(name), " is not among the --covariates");
  }
  return absl::OkStatus();
}

absl::StatusOr<OutcomeColumns> FindOutcomeColumns(const Header& header, const ReadOptions& options,
                                                  std::vector<size_t> candidates) {
  OutcomeColumns found;
  for (const std::string& name : options.covariates) {
    MILSERVE_ASSIGN_OR_RETURN(Column column, FindRecorded(header, "--covariates", name));
    if (!column && options.model_width == 0) {
      column = header.Find("--covariates", name).value_or(Column());
    }
    found.covariates.push_back(column);
    std::erase(candidates, column);
  }
  for (const std::string& name : options.strata) {
    MILSERVE_ASSIGN_OR_RETURN(const Column named, header.FindByName("--by", name));
    found.strata.push_back(named ? named : header.Find("--by", name).value_or(Column()));
    if (candidates.size() > 1) std::erase(candidates, found.strata.back());
  }
  found.sites = FindSites(header, options);
  if (options.purpose != Purpose::kPredict) {
    MILSERVE_RETURN_IF_ERROR(FindOutcome(header, options, candidates, found));
  }
  MILSERVE_RETURN_IF_ERROR(CheckRoles(header, found));
  return found;
}

absl::StatusOr<OutcomeColumns> FindCovariatesByName(const Header& header,
                                                    const ReadOptions& options) {
  OutcomeColumns found;
  for (const std::string& name : options.covariates) {
    MILSERVE_ASSIGN_OR_RETURN(found.covariates.emplace_back(),
                              header.FindByName("--covariates", name));
  }
  for (const std::string& name : options.strata) {
    MILSERVE_ASSIGN_OR_RETURN(found.strata.emplace_back(), header.FindByName("--by", name));
  }
  found.sites = FindSites(header, options);
  MILSERVE_RETURN_IF_ERROR(CheckRoles(header, found));
  return found;
}

std::vector<std::string> OutcomeNames(const ReadOptions& options) {
  const v1::Outcome& model = options.model_outcome;
  std::vector<std::string> names = SplitNames(options.label_column);
  for (const std::string& time : SplitNames(options.time_column)) names.push_back(time);
  names.insert(names.end(), {options.label_column, options.time_column, options.event_column,
                             options.censored_column});
  names.insert(names.end(), options.covariates.begin(), options.covariates.end());
  names.insert(names.end(), options.strata.begin(), options.strata.end());
  names.insert(names.end(), model.names().begin(), model.names().end());
  if (const auto status = StatusColumnOf(model.event_meaning())) names.push_back(status->name);
  std::erase(names, "");
  return names;
}

}  // namespace milserve::client
