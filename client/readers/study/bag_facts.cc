#include "client/readers/study/bag_facts.h"

#include <algorithm>
#include <map>
#include <set>

#include "absl/strings/str_join.h"
#include "core/base/spelling.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/conventions/groups.h"
#include "core/conventions/missing_codes.h"
#include "core/conventions/outcomes.h"
#include "core/conventions/study.h"

namespace milserve::client {
namespace {

TextColumn ColumnOf(const std::string& name, std::vector<std::string> cells,
                    const BagCollection& data) {
  cells.resize(data.bags.size());
  return {name, std::move(cells)};
}

absl::Status AssignOutcomes(const Facts& facts, BagCollection& data) {
  if (facts.outcome.empty()) return absl::OkStatus();
  OutcomeTable table{.task = facts.task, .censored = facts.censored};
  std::vector<std::string> names;
  for (const Fact& fact : facts.outcome) {
    table.columns.push_back(ColumnOf(fact.name, fact.values, data));
    names.push_back(fact.name);
  }
  if (data.answers.event_value.empty()) data.answers.event_value = facts.event_value;
  std::vector<std::string> ids(data.bags.size());
  std::ranges::transform(data.bags, ids.begin(), &Bag::id);
  MILSERVE_ASSIGN_OR_RETURN(BagOutcomes read, ReadOutcomes(std::move(table), ids, data.answers));
  data.outcome = read.outcome;
  data.warnings.insert(data.warnings.end(), read.warnings.begin(), read.warnings.end());
  for (size_t i = 0; i < read.labels.size(); ++i) data.bags[i].label = std::move(read.labels[i]);
  for (size_t i = 0; i < read.values.size(); ++i) data.bags[i].values = std::move(read.values[i]);
  if (TaskOf(facts.task).timed()) {
    (facts.censored ? data.roles.censored : data.roles.event) = names.back();
    names.pop_back();
  }
  (TaskOf(facts.task).timed() ? data.roles.time : data.roles.label) = absl::StrJoin(names, ",");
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
    TextColumn column = ColumnOf(facts.covariates[i].name, facts.covariates[i].values, data);
    MILSERVE_RETURN_IF_ERROR(BlankMissingCodes(options.missing_codes, column));
    v1::Covariate& covariate = data.covariates.emplace_back();
    covariate.set_name(of_model ? given : column.name);
    covariate.set_categorical(std::ranges::count(options.categorical, NameKey(given), NameKey) > 0);
    if (!of_model && !covariate.categorical())
      MILSERVE_RETURN_IF_ERROR(RefuseDressedNumbers(column));
    for (size_t bag = 0; bag < data.bags.size(); ++bag)
      data.bags[bag].covariates.push_back(MeansMissing(column.cells[bag]) ? "" : column.cells[bag]);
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

void SetGroups(const TextColumn& column, BagCollection& data) {
  data.roles.group = column.name;
  const std::vector<std::string> groups = UnifySpellings(column.cells);
  for (size_t i = 0; i < groups.size(); ++i) {
    if (!MeansMissing(groups[i])) data.bags[i].group = groups[i];
  }
}

}  // namespace

absl::Status AssignFacts(const Facts& facts, const ReadOptions& options, BagCollection& data) {
  data.answers = options.Answers();
  MILSERVE_RETURN_IF_ERROR(AssignOutcomes(facts, data));
  MILSERVE_RETURN_IF_ERROR(AssignCovariates(facts, options, data));
  return AssignStrata(facts, options, data);
}

absl::Status AssignGroupColumn(Draft& draft) {
  std::vector<TextColumn> columns;
  columns.reserve(draft.group_columns.size());
  for (const GroupColumn& one : draft.group_columns)
    columns.push_back(ColumnOf(one.name, one.values, draft.data));
  if (columns.empty()) return absl::OkStatus();
  MILSERVE_ASSIGN_OR_RETURN(const TextColumn* chosen, ChooseGroupColumn(columns, draft.owners));
  // Where none makes a difference, the bags' own column at least has one value for each.
  const auto own = std::ranges::find(columns, draft.data.roles.bag, &TextColumn::name);
  SetGroups(chosen != nullptr      ? *chosen
            : own != columns.end() ? *own
                                   : columns.front(),
            draft.data);
  return absl::OkStatus();
}

absl::Status AssignGroupsInIds(Draft& draft) {
  const std::vector<LabelledBag> bags = draft.data.DescribeBags();
  const bool patients = HasPatientsInIds(bags);
  if (!patients && draft.owners.empty()) MILSERVE_RETURN_IF_ERROR(draft.doubt_of_groups);
  const std::optional<TextColumn> groups = FindGroupsInIds(bags, draft.data.outcome);
  if (!groups) return absl::OkStatus();
  SetGroups(*groups, draft.data);
  if (!patients) draft.data.warnings.push_back(DescribeGroupsInIds(bags, *groups));
  return absl::OkStatus();
}

void UnifyLabels(BagCollection& data) {
  std::vector<std::string> written(data.bags.size());
  std::ranges::transform(data.bags, written.begin(), &Bag::label);
  const std::vector<std::string> unified = UnifySpellings(written);
  std::map<std::string, std::set<std::string>> spellings;
  for (size_t i = 0; i < data.bags.size(); ++i) {
    data.bags[i].label = unified[i];
    if (!unified[i].empty()) spellings[unified[i]].insert(written[i]);
  }
  for (const auto& [label, all] : spellings) {
    if (all.size() == 1) continue;
    data.warnings.push_back(absl::StrCat("the labels ",
                                         QuotedList(std::vector(all.begin(), all.end())),
                                         " are read as one class, ", Quote(label)));
  }
}

}  // namespace milserve::client
