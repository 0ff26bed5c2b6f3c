#include <algorithm>
#include <cmath>

#include "core/bags/extraction.h"
#include "core/base/text.h"
#include "core/intake/intake.h"
#include "core/wording/describe.h"
#include "core/wording/names.h"
#include "core/wording/sections.h"

namespace milserve {
namespace wording {
namespace {

// "TP53: 1 (positive) against 0". Empty for other tasks, whose outcomes have names of their own.
std::string ClassesText(const v1::ModelSignature& signature, const v1::Origin& origin) {
  if (!TaskOf(signature).one_class()) return "";
  const std::string column = FirstFew(origin.outcome_columns());
  return absl::StrCat(
      column, column.empty() ? "" : ": ",
      signature.classes_size() == 2
          ? absl::StrCat(signature.classes(1), " (positive) against ", signature.classes(0))
          : FirstFew(signature.classes(), 5));
}

Writer::Facts ModelFacts(const v1::GetModelResponse& model) {
  const v1::ModelSignature& signature = model.signature();
  const v1::ModelCard& card = model.card();
  const v1::ModelVersion& version = model.version();
  Writer::Facts facts;
  AddOutcomeFacts(signature.outcome(), card.events(), facts);
  facts.emplace_back("outcome", ClassesText(signature, card.provenance().origin()));
  if (TaskOf(signature).labels()) facts.emplace_back("labels", FirstFew(signature.classes(), 5));
  facts.emplace_back("training data", version.dataset_description());
  facts.emplace_back("algorithm", AlgorithmText(card.settings()));
  if (signature.has_threshold())
    facts.emplace_back("threshold", ThresholdText(signature.threshold().probability(),
                                                  signature.threshold().method()));
  facts.emplace_back("trained on",
                     absl::StrCat(Count(card.bags(), "bag"),
                                  card.groups() > 0 ? " of " + Count(card.groups(), "group") : "",
                                  ", ", Count(card.instances(), "instance")));
  if (card.has_recalibration()) {
    const v1::Recalibration& step = card.recalibration();
    facts.emplace_back("recalibrated",
                       absl::StrCat("from ", step.origin_name(), ":", step.origin_version(),
                                    ", on ", Count(step.bags(), "bag")));
  }
  // A job's recalibration has just been told of.
  if (version.job_id().empty()) facts.emplace_back("origin", version.origin());
  facts.emplace_back("created", DateText(model.version().create_time()));
  return facts;
}

void AddSignature(const Writer& out, const v1::ModelSignature& signature,
                  const v1::ModelCard& card) {
  constexpr double kMultiplicationsPerSecond = 4e10;
  Writer::Facts facts = {
      {"features", absl::StrCat(signature.features(), signature.feature_names().empty() ? "" : ": ",
                                FirstFew(signature.feature_names(), 5))},
      {"missing values", signature.imputes() ? "take their training mean" : "refused"},
      {"witness class", WitnessClass(signature)}};
  facts.emplace_back("made with", DescribeExtraction(signature.extraction()));
  facts.emplace_back("instances get", DescribeIntake(signature.intake()));
  if (!signature.rule_outs().empty()) {
    const double error = std::ranges::max(signature.rule_outs(), {}, &v1::RuleOut::error).error();
    facts.emplace_back("uncertain", absl::StrCat("rules out the true class in at most ",
                                                 std::ceil(100 * error - 1e-9), "% of its bags"));
  }
  if (!card.evidence().empty()) {
    const auto shares = std::ranges::count(card.evidence(), v1::EVIDENCE_KIND_PROPORTION);
    facts.emplace_back("evidence",
                       shares == 0 ? "witnesses: instances that other bags lack"
                       : shares == card.evidence_size()
                           ? "a proportion: its population is flagged in every bag"
                           : "witnesses for some outcomes, and a proportion for others");
  }
  if (card.work_per_instance() > 0) {
    facts.emplace_back("cost", absl::StrCat("about ",
                                            DurationText(1e4 * card.work_per_instance() /
                                                         kMultiplicationsPerSecond),
                                            " of one core for 10,000 instances"));
  }
  for (const v1::Covariate& one : signature.covariates()) {
    facts.emplace_back("covariate " + one.name(),
                       one.categorical() || one.means().empty()
                           ? "one of " + FirstFew(one.categories())
                           : "a number, with the mean " + Measured(one.means(0)));
  }
  for (int i = 0; i < signature.classes_size(); ++i) {
    std::string text =
        i < card.class_bags_size() ? Count(card.class_bags(i), "bag") : "in training";
    if (i == 1 && !WitnessClass(signature).empty()) text += " (positive)";
    if (i < signature.label_thresholds_size()) {
      const v1::Threshold& threshold = signature.label_thresholds(i);
      text += "; threshold " + ThresholdText(threshold.probability(), threshold.method());
    }
    facts.emplace_back(
        absl::StrCat(TaskOf(signature).labels() ? "label " : "class ", signature.classes(i)), text);
  }
  out.Section("What it takes and gives").AddFacts(kEverywhere, "inputs", facts);
}

void AddMembers(const Writer& out, const v1::ModelCard& card) {
  using Candidate = v1::Candidate;
  const Writer section = out.Section("What it is made of");
  const auto inner = [](bool known, double value) {
    return known ? Fixed(value) + " (optimistic; evaluate gives the honest one)" : "";
  };
  section.AddFacts(
      kDetails, "members",
      {{"members", FirstFew(card.members())},
       {"prototypes",
        std::ranges::any_of(card.points(), std::identity()) ? FirstFew(card.points()) : ""},
       {"inner accuracy", inner(card.has_inner_accuracy(), card.inner_accuracy())},
       {"inner AUC", inner(card.has_inner_auc(), card.inner_auc())},
       {"inner correlation", inner(card.has_inner_correlation(), card.inner_correlation())}});
  for (const std::string& note : card.notes()) section.AddFacts(kEverywhere, "", {{"note", note}});
  if (card.candidates().empty()) return;
  Writer::Table table = section.AddTable(kDetails, "candidates", "What training tried");
  const auto any = [&](auto has) { return std::ranges::any_of(card.candidates(), has); };
  for (const Candidate& one : card.candidates()) {
    const auto add = [&](const char* name, bool (Candidate::*has)() const, double value) {
      if (any(has)) table.Add(name, (one.*has)() ? Number(value) : Cell{"", 1});
    };
    table.Row().Add("weight", Number(one.weight()));
    if (any(&Candidate::instance_weight))
      table.Add("instance weight", Number(one.instance_weight()));
    add("inner correlation", &Candidate::has_inner_correlation, one.inner_correlation());
    add("inner accuracy", &Candidate::has_inner_accuracy, one.inner_accuracy());
    add("inner AUC", &Candidate::has_inner_auc, one.inner_auc());
    table.Add("candidate", {one.description()});
  }
}

}  // namespace
}  // namespace wording

v1::Document DescribeModel(const v1::GetModelResponse& model, Lettering lettering) {
  v1::Document document;
  document.set_title(ModelText(model.version().id()));
  const wording::Writer out(document, lettering);
  out.AddFacts(wording::kEverywhere, "facts", wording::ModelFacts(model));
  wording::AddSignature(out, model.signature(), model.card());
  wording::AddProvenance(
      out, wording::kEverywhere, ProvenanceOfModel(model),
      {{"job", model.version().job_id()}, {"digest", model.version().id().digest()}});
  wording::AddMembers(out, model.card());
  wording::AddFeatures(out, model.card().feature_findings(), model.signature().outcome().task(),
                       "training");
  return document;
}

}  // namespace milserve
