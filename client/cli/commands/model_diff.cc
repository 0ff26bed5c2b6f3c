// models diff: the bags that two versions answer differently.
#include <algorithm>
#include <cmath>
#include <set>

#include "client/cli/commands/commands.h"
#include "client/cli/commands/outputs.h"
#include "client/cli/print/answer_output.h"
#include "client/cli/print/job_output.h"
#include "client/report/csv_writer.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace milserve::client {
namespace {

struct VersionAnswers {
  v1::ClassifyResponse answer;
  std::vector<std::string> warnings;
};

absl::StatusOr<VersionAnswers> AskVersion(const Client& client, const std::string& model,
                                          const Arguments& arguments) {
  ReadOptions options = ScoringOptions(arguments);
  // That only one version refuses a bag is a change too.
  options.keep_going = true;
  MILSERVE_ASSIGN_OR_RETURN(ModelInput input, ReadForModel(client, model, options, arguments));
  MILSERVE_ASSIGN_OR_RETURN(
      v1::ClassifyResponse answer,
      client.Predict(input.model, input.data, ProgressBar("Predicting").AsProgress()));
  return VersionAnswers{std::move(answer), std::move(input.data.warnings)};
}

struct ChangedBag {
  const v1::BagPrediction* before;
  const v1::BagPrediction* after;
  // The largest change of a probability or of the value; NaN if one version refuses the bag.
  double size;
};

class AnswerDiff {
 public:
  // Both are of one task and of the same bags, and outlive it.
  AnswerDiff(const v1::ClassifyResponse& before, const v1::ClassifyResponse& after,
             std::optional<double> tolerance)
      : before_(before), after_(after), tolerance_(tolerance.value_or(UsualTolerance(before))) {
    for (int i = 0; i < before.predictions_size(); ++i)
      Add(before.predictions(i), after.predictions(i));
    std::ranges::stable_sort(changed_, std::greater(), [](const ChangedBag& bag) {
      return std::isnan(bag.size) ? HUGE_VAL : bag.size;
    });
  }

  // Those that neither version answers.
  const std::vector<std::string>& refused() const { return refused_; }

  void Write(JsonWriter& json) const {
    json.Key("old").Object([&] { WriteModelId(before_.model(), json); });
    json.Key("new").Object([&] { WriteModelId(after_.model(), json); });
    json.Field("task", TaskName(before_.task())).Field("bags", before_.predictions_size());
    if (std::isfinite(tolerance_)) json.Field("tolerance", tolerance_);
    json.Key("changed").Objects(changed_, [&](const ChangedBag& bag) {
      json.Field("bag_id", bag.before->bag_id()).Field("change", bag.size);
      json.Key("old").Object([&] { WriteAnswer(*bag.before, before_.classes(), json); });
      json.Key("new").Object([&] { WriteAnswer(*bag.after, after_.classes(), json); });
    });
  }

  void WriteCsv(std::ostream& out) const {
    WriteCsvRow(Row{"bag_id", "old", "new", "change"}, out);
    for (const ChangedBag& bag : changed_) WriteCsvRow(RowOf(bag, ExactText(bag.size)), out);
  }

  void PrintChanges() const {
    std::vector<Row> rows = {
        {"bag", ModelText(before_.model()), ModelText(after_.model()), "change"}};
    for (const ChangedBag& bag : changed_) rows.push_back(RowOf(bag, Measured(bag.size)));
    if (!changed_.empty()) PrintTable(rows);
  }

  std::string CountText() const {
    return absl::StrCat(
        "the answer changes for ", changed_.size(), " of ",
        Count(before_.predictions_size(), "bag"),
        std::isfinite(tolerance_) ? ", at a tolerance of " + Measured(tolerance_) : "");
  }

 private:
  // A number always moves a little, so it needs one. A class or a label does not.
  static double UsualTolerance(const v1::ClassifyResponse& before) {
    if (TaskOf(before.task()).timed()) return 0.1;
    for (const v1::BagPrediction& bag : before.predictions()) {
      if (!bag.interval().empty()) return (bag.interval(1) - bag.interval(0)) / 4;
    }
    return HUGE_VAL;
  }

  double SizeOfChange(const v1::BagPrediction& before, const v1::BagPrediction& after) const {
    double size = std::abs(after.value() - before.value());
    for (const std::string& name : before_.classes()) {
      size = std::max(size, std::abs(ProbabilityOf(name, after, after_.classes()) -
                                     ProbabilityOf(name, before, before_.classes())));
    }
    for (const double time : before.survival_times()) {
      size = std::max(size, std::abs(SurvivalAt(after, time) - SurvivalAt(before, time)));
    }
    return size;
  }

  void Add(const v1::BagPrediction& before, const v1::BagPrediction& after) {
    const auto labels = [](const v1::BagPrediction& bag) {
      return std::set(bag.labels().begin(), bag.labels().end());
    };
    if (before.has_error() && after.has_error()) {
      refused_.push_back(before.bag_id());
    } else if (before.has_error() || after.has_error()) {
      changed_.push_back({&before, &after, NAN});
    } else if (const double size = SizeOfChange(before, after); size > tolerance_ ||
                                                                before.label() != after.label() ||
                                                                labels(before) != labels(after)) {
      changed_.push_back({&before, &after, size});
    }
  }

  Row RowOf(const ChangedBag& bag, const std::string& size) const {
    return {bag.before->bag_id(), AnswerText(*bag.before), AnswerText(*bag.after),
            std::isnan(bag.size) ? "" : size};
  }

  const v1::ClassifyResponse& before_;
  const v1::ClassifyResponse& after_;
  const double tolerance_;
  std::vector<ChangedBag> changed_;
  std::vector<std::string> refused_;
};

}  // namespace

absl::Status DiffModels(const Client& client, const Arguments& arguments) {
  MILSERVE_ASSIGN_OR_RETURN(const VersionAnswers before,
                            AskVersion(client, arguments.name, arguments));
  MILSERVE_ASSIGN_OR_RETURN(const VersionAnswers after,
                            AskVersion(client, arguments.second_name, arguments));
  if (before.answer.task() != after.answer.task()) {
    return Invalid("the task of the one is ", TaskName(before.answer.task()), " and of the other ",
                   TaskName(after.answer.task()), ", so their answers cannot be compared");
  }
  const auto id = &v1::BagPrediction::bag_id;
  if (!std::ranges::equal(before.answer.predictions(), after.answer.predictions(), {}, id, id)) {
    return Invalid(
        "the two do not make the same bags of this data; if only one joins slides, add --bag-by or "
        "--whole-bags");
  }
  const AnswerDiff diff(before.answer, after.answer, arguments.tolerance);
  std::vector<std::string> warnings = before.warnings;
  for (const std::string& warning : after.warnings) {
    if (std::ranges::count(warnings, warning) == 0) warnings.push_back(warning);
  }
  if (!diff.refused().empty()) {
    warnings.push_back(
        absl::StrCat("neither version answers for ", Count(diff.refused().size(), "bag"), ": ",
                     QuotedList(diff.refused()), "; `predict --keep-going` says why"));
  }
  Warn(warnings);
  MILSERVE_RETURN_IF_ERROR(
      WriteOutput(arguments.output, [&](std::ostream& out) { diff.WriteCsv(out); }));
  if (!arguments.json && arguments.output.empty()) diff.PrintChanges();
  PrintResult(arguments.json, diff.CountText(), [&](JsonWriter& json) {
    diff.Write(json);
    json.Key("warnings").Values(warnings);
  });
  return absl::OkStatus();
}

}  // namespace milserve::client
