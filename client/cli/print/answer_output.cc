#include "client/cli/print/answer_output.h"

#include <algorithm>

#include "absl/strings/cord.h"
#include "absl/strings/str_join.h"
#include "client/cli/print/job_output.h"
#include "client/cli/print/model_card.h"
#include "client/report/figures.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace milserve::client {
namespace {

constexpr absl::string_view kOfSomeBags = "milserve/of-some-bags";

std::string AboutModel(const v1::ModelSignature& model) {
  if (HasTwoClasses(model)) return "; the positive class is " + model.classes(1);
  if (TaskOf(model).one_class()) return "";
  const v1::Outcome& outcome = model.outcome();
  const std::string names = List(std::vector(outcome.names().begin(), outcome.names().end()));
  if (!TaskOf(outcome).timed()) return "; it predicts " + names;
  return absl::StrCat("; times are ", names, ", a higher risk is sooner, and an event is ",
                      outcome.event_meaning().empty() ? "as in training" : outcome.event_meaning());
}

}  // namespace

void NoteAnswers(const std::vector<const v1::BagPrediction*>& predictions, bool as_json,
                 ModelInput& input) {
  if (!as_json)
    Note(absl::StrCat("model ", ModelText(input.found.version().id()),
                      AboutModel(input.found.signature())));
  // A cohort from the wrong encoder would otherwise give one warning for each bag.
  constexpr size_t kMostInFull = 5;
  std::vector<std::string>& warnings = input.data.warnings;
  std::vector<std::string> others;
  // One in 30 is unfamiliar by chance.
  const size_t unfamiliar =
      std::ranges::count(predictions, "unfamiliar", &v1::BagPrediction::status);
  if (unfamiliar > 2 + predictions.size() / 6) {
    warnings.push_back(absl::StrCat(
        unfamiliar, " of the ", predictions.size(),
        " bags are unfamiliar to the model, so do not rely on its answers. If they are of a new "
        "site, `milserve models recalibrate` fits it to a few dozen labelled ones"));
  }
  size_t in_full = 0;
  for (const v1::BagPrediction* bag : predictions) {
    if (bag->warnings().empty()) continue;
    if (++in_full > kMostInFull) {
      others.push_back(bag->bag_id());
      continue;
    }
    for (const std::string& warning : bag->warnings()) {
      warnings.push_back(absl::StrCat("bag ", Quote(bag->bag_id()), ": ", warning));
    }
  }
  if (!others.empty()) {
    warnings.push_back(absl::StrCat("there are warnings for ", Count(others.size(), "more bag"),
                                    ": ", QuotedList(others, 10)));
  }
  Warn(warnings);
}

absl::Status CheckAllAnswered(const std::vector<const v1::BagPrediction*>& predictions) {
  std::vector<std::string> failed;
  std::string first_cause;
  for (const v1::BagPrediction* bag : predictions) {
    if (!bag->has_error()) continue;
    if (failed.empty()) first_cause = bag->error().message();
    failed.push_back(bag->bag_id());
  }
  if (failed.empty()) return absl::OkStatus();
  absl::Status error =
      Invalid("no answer for ", failed.size(), " of ", Count(predictions.size(), "bag"), ": ",
              QuotedList(failed), ". ",
              failed.size() > 1 ? "The first cause: " : "The cause: ", first_cause);
  error.SetPayload(kOfSomeBags, absl::Cord());
  return error;
}

bool IsOfSomeBags(const absl::Status& error) { return error.GetPayload(kOfSomeBags).has_value(); }

void WriteModelId(const v1::ModelId& id, JsonWriter& json) {
  json.Field("model", id.name()).Field("version", id.version()).Field("digest", id.digest());
}

void WritePreamble(const ModelInput& input, JsonWriter& json) {
  const v1::GetModelResponse& model = input.found;
  WriteModelId(model.version().id(), json);
  WriteOutcome(model.signature().outcome(), model.signature().classes(), json);
  WriteProvenance(ProvenanceOfModel(model), json.Key("provenance"));
  json.Key("warnings").Values(input.data.warnings);
}

double ProbabilityOf(const std::string& name, const v1::BagPrediction& bag,
                     const Classes& classes) {
  const int index = std::ranges::find(classes, name) - classes.begin();
  return index < classes.size() ? bag.probabilities(index) : 0;
}

std::string AnswerText(const v1::BagPrediction& bag) {
  if (bag.has_error()) return "error: " + bag.error().message();
  if (bag.has_risk()) return Fixed(bag.risk());
  if (bag.has_value()) {
    return absl::StrCat(Measured(bag.value()), " (", Measured(bag.interval(0)), " to ",
                        Measured(bag.interval(1)), ")");
  }
  if (!bag.label().empty()) return bag.label();
  return bag.labels().empty() ? "(none)" : absl::StrJoin(bag.labels(), ", ");
}

}  // namespace milserve::client
