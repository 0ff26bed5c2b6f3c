#include "core/outcome/targets.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/bags/limits.h"
#include "core/base/spelling.h"
#include "core/base/status.h"

namespace milserve {
namespace {

absl::Status CheckRow(const v1::Outcome& outcome, std::span<const double> values) {
  const size_t wanted = outcome.names_size() + TaskOf(outcome).timed();
  if (values.size() != wanted) {
    return Invalid("it has ", values.size(), " values, but its outcome takes ", wanted);
  }
  const auto is_flag = [](double value) { return value == 0 || value == 1; };
  if (TaskOf(outcome).labels()) {
    for (size_t i = 0; i < wanted; ++i) {
      if (is_flag(values[i]) || std::isnan(values[i])) continue;
      return Invalid("its label '", outcome.names(i), "' is ", values[i],
                     "; use 1, 0, or NaN for unknown");
    }
    return absl::OkStatus();
  }
  if (!(std::abs(values[0]) <= kMaxMagnitude)) {
    return Invalid("its '", outcome.names(0), "' is ", values[0], "; use a number up to ",
                   kMaxMagnitude, " in size, or leave the bag out");
  }
  if (TaskOf(outcome).number()) return absl::OkStatus();
  if (values[0] < 0) return Invalid("its time is negative: ", values[0]);
  if (is_flag(values[1])) return absl::OkStatus();
  return Invalid("its event is ", values[1], "; use 1 for an event and 0 for none");
}

}  // namespace

absl::Status CheckOutcome(const v1::Outcome& outcome) {
  if (!v1::Task_IsValid(outcome.task())) return Invalid("the task is unknown to this milserve");
  const size_t least = !TaskOf(outcome).one_class();
  const size_t most = TaskOf(outcome).labels() ? kMaxClasses : least;
  const size_t count = outcome.names_size();
  std::set<std::string> keys;
  for (const std::string& name : outcome.names()) {
    if (!name.empty() && name.size() <= kMaxTextBytes) keys.insert(ValueKey(name));
  }
  if (count < least || count > most || keys.size() < count ||
      outcome.event_meaning().size() > kMaxTextBytes) {
    return Invalid("the task ", TaskName(outcome.task()), " takes ", least, " to ", most,
                   " distinct names, each of 1 to ", kMaxTextBytes, " bytes");
  }
  return absl::OkStatus();
}

absl::Status Scarcest::CheckFolds(size_t folds, const char* advice) const {
  if (groups >= folds) return absl::OkStatus();
  return Invalid(subject, " ", groups, grouped ? " group" : " bag", groups == 1 ? "" : "s",
                 ", fewer than the ", folds, " folds",
                 grouped ? " (copies of a bag are one group); " : "; ", advice);
}

absl::StatusOr<Targets> Targets::Read(const DataSet& data) {
  Targets targets;
  targets.outcome_ = data.study().outcome;
  MILSERVE_RETURN_IF_ERROR(CheckOutcome(targets.outcome_));
  targets.groups_.resize(data.size());
  for (size_t i = 0; i < data.size(); ++i) targets.groups_[i] = data.group(i);
  if (TaskOf(targets.outcome_).one_class()) return targets;
  for (size_t i = 0; i < data.size(); ++i) {
    const LabelledBag& bag = data.bag(i);
    MILSERVE_RETURN_IF_ERROR(Within(CheckRow(targets.outcome_, bag.values), "bag '", bag.id, "'"));
    targets.rows_.push_back(bag.values);
  }
  return targets;
}

absl::StatusOr<Targets> Targets::Find(const DataSet& data, const std::string& positive) {
  MILSERVE_ASSIGN_OR_RETURN(Targets targets, Read(data));
  if (TaskOf(targets).one_class()) {
    MILSERVE_ASSIGN_OR_RETURN(targets.classes_, Classes::Find(data, positive));
  } else if (!positive.empty()) {
    return Invalid("a positive class needs two classes, but the task is ",
                   TaskName(targets.outcome_.task()));
  }
  MILSERVE_RETURN_IF_ERROR(targets.CheckLearnable(data.All()));
  targets.Stratify(data.All());
  return targets;
}

absl::StatusOr<Targets> Targets::OfModel(const DataSet& data, const v1::ModelSignature& model) {
  MILSERVE_ASSIGN_OR_RETURN(Targets targets, Read(data));
  v1::Outcome& outcome = targets.outcome_;
  if (outcome.task() != model.outcome().task()) {
    return Invalid("the model's task is ", TaskName(model.outcome().task()),
                   ", but that of the bags is ", TaskName(outcome.task()));
  }
  if (TaskOf(outcome).one_class()) {
    MILSERVE_ASSIGN_OR_RETURN(targets.classes_, Classes::OfModel(data, model));
  } else if (TaskOf(outcome).labels()) {
    // A label that the bags lack is unknown for all of them.
    std::ranges::fill(targets.rows_, std::vector<double>(model.classes_size(), NAN));
    for (int i = 0; i < outcome.names_size(); ++i) {
      MILSERVE_ASSIGN_OR_RETURN(const size_t label, FindClass(model, outcome.names(i)));
      for (size_t bag = 0; bag < data.size(); ++bag) {
        targets.rows_[bag][label] = data.bag(bag).values[i];
      }
    }
    outcome = model.outcome();
  }
  targets.Stratify(data.All());
  return targets;
}

absl::Status Targets::CheckLearnable(const BagIndexes& all) const {
  if (TaskOf(outcome_).timed() && CountEvents(all) == 0) {
    return Invalid("no bag has an event, so there is nothing to learn; check which value stands ",
                   "for one");
  }
  for (int output = 0; output < outcome_.names_size(); ++output) {
    std::vector<double> known = Values(output, all);
    std::erase_if(known, [](double value) { return std::isnan(value); });
    if (known.empty()) return Invalid("'", outcome_.names(output), "' is unknown for every bag");
    if (std::ranges::min(known) < std::ranges::max(known)) continue;
    return Invalid("'", outcome_.names(output), "' is constant",
                   yes_or_no() ? ": it has one class, " : " at ", known.front(),
                   ", so there is nothing to learn");
  }
  return absl::OkStatus();
}

void Targets::Stratify(const BagIndexes& all) {
  stratum_of_.resize(all.size());
  switch (TaskOf(outcome_).form) {
    case TaskKind::kLabels: {
      // By the rarest label that a bag has.
      strata_ = outputs() + 1;
      std::vector<size_t> counts = {SIZE_MAX};
      for (size_t label = 0; label < outputs(); ++label) {
        counts.push_back(std::ranges::count(Values(label, all), 1.0));
        for (const uint32_t bag : all) {
          if (rows_[bag][label] == 1 && counts.back() < counts[stratum_of_[bag]]) {
            stratum_of_[bag] = label + 1;
          }
        }
      }
      break;
    }
    case TaskKind::kNumber: {
      strata_ = std::clamp<size_t>(all.size() / 10, 1, 8);
      BagIndexes order = all;
      std::ranges::stable_sort(order, {}, [&](uint32_t bag) { return rows_[bag][0]; });
      for (const uint32_t rank : all) stratum_of_[order[rank]] = rank * strata_ / all.size();
      break;
    }
    case TaskKind::kTime:
      strata_ = 2;
      for (const uint32_t bag : all) stratum_of_[bag] = rows_[bag][1] == 1;
      break;
    default:
      strata_ = classes_.names.size();
      stratum_of_ = classes_.of_bag;
  }
}

std::vector<std::string> Targets::names() const {
  if (!TaskOf(outcome_).labels()) return classes_.names;
  return {outcome_.names().begin(), outcome_.names().end()};
}

size_t Targets::outputs() const {
  if (!TaskOf(outcome_).one_class()) return outcome_.names_size();
  return classes_.names.size() == 2 ? 1 : classes_.names.size();
}

std::vector<double> Targets::Values(size_t output, std::span<const uint32_t> bags) const {
  const size_t wanted_class = classes_.names.size() == 2 ? 1 : output;
  std::vector<double> values;
  values.reserve(bags.size());
  for (const uint32_t bag : bags) {
    values.push_back(rows_.empty() ? classes_.of_bag[bag] == wanted_class : rows_[bag][output]);
  }
  return values;
}

std::vector<TimeToEvent> Targets::Times(std::span<const uint32_t> bags) const {
  std::vector<TimeToEvent> times;
  times.reserve(bags.size());
  for (const uint32_t bag : bags) times.push_back({rows_[bag][0], rows_[bag][1] == 1});
  return times;
}

size_t Targets::CountEvents(std::span<const uint32_t> bags) const {
  if (!TaskOf(outcome_).timed()) return 0;
  return std::ranges::count(Times(bags), true, &TimeToEvent::event);
}

ObjectivePtr Targets::MakeObjective(size_t output, std::span<const uint32_t> bags,
                                    Weighting weighting, std::vector<double> offsets) const {
  if (outcome_.task() == v1::TASK_SURVIVAL) return CoxObjective(Times(bags), std::move(offsets));
  return yes_or_no() ? LogisticObjective(Values(output, bags), weighting, std::move(offsets))
                     : SquaredObjective(Values(output, bags), std::move(offsets));
}

std::vector<Targets::Column> Targets::Columns() const {
  if (rows_.empty()) return {{{classes_.of_bag.begin(), classes_.of_bag.end()}, true}};
  std::vector<Column> columns(rows_.front().size());
  for (size_t i = 0; i < columns.size(); ++i) {
    columns[i].kinds = yes_or_no() || i > 0;
    std::ranges::transform(rows_, std::back_inserter(columns[i].values),
                           [i](const auto& row) { return row[i]; });
  }
  return columns;
}

Scarcest Targets::FindScarcest(const DataSet& data, std::span<const uint32_t> bags) const {
  Scarcest scarcest{"", SIZE_MAX, data.grouped()};
  const auto consider = [&](std::string subject, const auto& holds) {
    BagIndexes members;
    std::ranges::copy_if(bags, std::back_inserter(members), holds);
    const size_t groups = data.CountGroups(members);
    if (groups < scarcest.groups) scarcest = {std::move(subject), groups, data.grouped()};
  };
  for (size_t i = 0; i < classes_.names.size(); ++i) {
    consider(absl::StrCat("class '", classes_.names[i], "' has"),
             [&](uint32_t bag) { return classes_.of_bag[bag] == i; });
  }
  if (TaskOf(outcome_).timed()) {
    consider("too few events: they occur in", [&](uint32_t bag) { return rows_[bag][1] == 1; });
  }
  for (size_t i = 0; TaskOf(outcome_).labels() && i < outputs(); ++i) {
    for (const int value : {1, 0}) {
      consider(absl::StrCat("label '", outcome_.names(i), "' is ", value, " in"),
               [&](uint32_t bag) { return rows_[bag][i] == value; });
    }
  }
  consider("the data has", [](uint32_t /*bag*/) { return true; });
  return scarcest;
}

}  // namespace milserve
