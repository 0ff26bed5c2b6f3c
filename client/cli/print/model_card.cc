#include "client/cli/print/model_card.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "client/cli/print/evidence_output.h"
#include "client/cli/print/job_output.h"
#include "client/cpp/text.h"
#include "client/report/answers.h"
#include "client/report/figures.h"
#include "client/report/message_json.h"

namespace milserve::client {
namespace {

bool HasTwoClasses(const v1::ModelSignature& signature) {
  return signature.outcome().task() == v1::TASK_CLASSES && signature.classes_size() == 2;
}

// Of a model of two classes.
const std::string& WitnessClass(const v1::ModelSignature& signature) {
  return signature.witness_class().empty() ? signature.classes(1) : signature.witness_class();
}

std::string ThresholdText(const v1::Threshold& threshold) {
  return absl::StrCat(Fixed(threshold.probability()), ": ", threshold.method());
}

void AddInputRows(const v1::ModelSignature& signature, std::vector<Row>& rows) {
  const std::vector names(signature.feature_names().begin(), signature.feature_names().end());
  rows.push_back(
      {"features", absl::StrCat(signature.features(), names.empty() ? "" : ": ", List(names, 5))});
  for (const v1::Covariate& one : signature.covariates()) {
    rows.push_back(
        {"covariate " + one.name(),
         one.categorical() || one.means().empty()
             ? "one of " + List(std::vector(one.categories().begin(), one.categories().end()))
             : "a number, with the mean " + Measured(one.means(0))});
  }
  rows.push_back({"missing values", signature.imputes() ? "take their training mean" : "refused"});
}

void AddClassRows(const v1::ModelSignature& signature, const v1::ModelCard& card,
                  std::vector<Row>& rows) {
  const bool two = HasTwoClasses(signature);
  for (int i = 0; i < signature.classes_size(); ++i) {
    const bool is_label = i < signature.label_thresholds_size();
    rows.push_back(
        {(is_label ? "label " : "class ") + signature.classes(i),
         absl::StrCat(
             i < card.class_bags_size() ? Count(card.class_bags(i), "bag") : "",
             two && i == 1 ? " (positive)" : "",
             is_label ? "; threshold " + ThresholdText(signature.label_thresholds(i)) : "")});
  }
  if (two) rows.push_back({"witness class", WitnessClass(signature)});
  if (signature.has_threshold())
    rows.push_back({"threshold", ThresholdText(signature.threshold())});
}

void AddTrainingRows(const v1::GetModelResponse& model, std::vector<Row>& rows) {
  const v1::ModelCard& card = model.card();
  rows.push_back({"trained on",
                  absl::StrCat(Count(card.bags(), "bag"), ", ", Count(card.instances(), "instance"),
                               card.groups() > 0 ? ", " + Count(card.groups(), "group") : "")});
  AddProvenanceRows(ProvenanceOfModel(model), rows);
  if (card.work_per_instance() > 0) {
    constexpr double kMultiplicationsPerSecond = 4e10;
    rows.push_back({"cost", absl::StrCat("about ",
                                         DurationText(1e4 * card.work_per_instance() /
                                                      kMultiplicationsPerSecond),
                                         " of one core for 10,000 instances")});
  }
  rows.push_back({"members", absl::StrJoin(card.members(), ", ")});
  if (std::ranges::any_of(card.points(), std::identity())) {
    rows.push_back({"prototypes", absl::StrJoin(card.points(), ", ")});
  }
  const auto add_inner = [&](const char* name, double value) {
    rows.push_back({name, Fixed(value) + " (optimistic; evaluate gives the honest one)"});
  };
  if (card.has_inner_accuracy()) add_inner("inner accuracy", card.inner_accuracy());
  if (card.has_inner_auc()) add_inner("inner AUC", card.inner_auc());
  if (card.has_inner_correlation()) add_inner("inner correlation", card.inner_correlation());
  for (const std::string& note : card.notes()) rows.push_back({"note", note});
}

void PrintCandidates(const v1::ModelCard& card) {
  std::vector<Row> rows(card.candidates_size() + 2);
  const auto add_column = [&](const char* name, auto value, auto has) {
    if (std::ranges::none_of(card.candidates(), has)) return;
    auto row = rows.begin() + 1;
    row->emplace_back(name);
    for (const v1::Candidate& one : card.candidates()) {
      (++row)->push_back(std::invoke(has, one) ? Fixed(std::invoke(value, one)) : "-");
    }
  };
  using Candidate = v1::Candidate;
  const auto always = [](const Candidate&) { return true; };
  const bool localizes = std::ranges::any_of(card.candidates(), &Candidate::instance_weight);
  add_column("weight", &Candidate::weight, always);
  if (localizes) add_column("instance weight", &Candidate::instance_weight, always);
  add_column("inner correlation", &Candidate::inner_correlation, &Candidate::has_inner_correlation);
  add_column("inner accuracy", &Candidate::inner_accuracy, &Candidate::has_inner_accuracy);
  add_column("inner AUC", &Candidate::inner_auc, &Candidate::has_inner_auc);
  auto row = rows.begin() + 1;
  row->emplace_back("candidate");
  for (const Candidate& one : card.candidates()) (++row)->push_back(one.description());
  PrintTable(rows);
}

}  // namespace

v1::Provenance ProvenanceOfModel(const v1::GetModelResponse& model) {
  const v1::ModelCard& card = model.card();
  if (card.has_provenance()) return card.provenance();
  v1::Provenance known;
  known.set_encoder(model.signature().encoder());
  known.set_bag_by(model.signature().bag_by());
  known.set_grouped(card.groups() > 0);
  known.set_data_digest(card.dataset_id());
  *known.mutable_settings() = card.settings();
  return known;
}

void PrintCard(const v1::GetModelResponse& model, std::vector<Row> rows) {
  AddOutcomeRows(model.signature().outcome(), model.card().events(), rows);
  AddClassRows(model.signature(), model.card(), rows);
  AddInputRows(model.signature(), rows);
  AddTrainingRows(model, rows);
  PrintTable(rows);
  if (!model.card().candidates().empty()) PrintCandidates(model.card());
  PrintFeatureFindings(model.card().feature_findings());
}

void WriteCard(const v1::GetModelResponse& model, JsonWriter& json) {
  v1::ModelSignature signature = model.signature();
  WriteOutcome(signature.outcome(), signature.classes(), json);
  if (signature.outcome().task() == v1::TASK_SURVIVAL) json.Field("events", model.card().events());
  if (HasTwoClasses(signature)) signature.set_witness_class(std::string(WitnessClass(signature)));
  WriteFields(signature, json, /*left_out=*/{"classes", "outcome"});
  WriteProvenance(ProvenanceOfModel(model), json.Key("provenance"));
  json.Key("card").Object([&] { WriteFields(model.card(), json, /*left_out=*/{"provenance"}); });
}

}  // namespace milserve::client
