#include "core/base/text.h"
#include "core/intake/intake.h"
#include "core/wording/describe.h"
#include "core/wording/names.h"
#include "core/wording/sections.h"

namespace milserve {
namespace wording {
namespace {

// The pages show these live, or have a place of their own for them.
Writer::Facts StateFacts(const v1::Job& job) {
  const bool open = job.state() == v1::JOB_STATE_QUEUED || job.state() == v1::JOB_STATE_RUNNING;
  Writer::Facts facts = {{"job", job.id()},
                         {"state", job.has_report() ? "" : StateText(job)},
                         {"progress", open ? absl::StrCat(Percent(job.progress()), " of ",
                                                          EstimateText(job.estimated_seconds()))
                                           : ""},
                         {"waiting for", job.waiting_for()},
                         {"error", job.error()}};
  if (job.state() == v1::JOB_STATE_SUCCEEDED && job.kind() == v1::JOB_KIND_TRAIN) {
    facts.emplace_back("serving", job.serving() ? "yes"
                                                : "no; to serve it, run: milserve models promote " +
                                                      ModelText(job.model()));
  }
  if (job.report().has_heat_maps()) {
    facts.emplace_back("heat maps",
                       absl::StrCat("of ", Count(job.report().heat_maps().bags(), "bag"),
                                    "; to see them, run: milserve jobs heat-maps ", job.id()));
  }
  return facts;
}

std::string TestedText(const v1::Job& job) {
  const v1::EvaluationReport& report = job.report();
  const std::string& column = ProvenanceOfJob(job).origin().group_column();
  return absl::StrCat(Count(report.bags(), "bag"),
                      report.groups() > 0 ? " of " + Count(report.groups(), "group") : "",
                      report.folds_size() > 1 ? " in " + Count(report.folds_size(), "fold") : "",
                      column.empty() ? "" : ", grouped by ", column);
}

std::string OutcomeText(const v1::Job& job) {
  return FirstFew(job.outcome().names().empty() ? ProvenanceOfJob(job).origin().outcome_columns()
                                                : job.outcome().names(),
                  3);
}

Writer::Facts JobFacts(const v1::Job& job) {
  const v1::EvaluationReport& report = job.report();
  const auto& classes = job.has_report() ? report.classes() : job.classes();
  Writer::Facts facts = {{"data", job.dataset_description()}, {"model", ModelText(job.model())}};
  const v1::Recalibration& step = job.recalibration();
  if (job.has_recalibration())
    facts.emplace_back("recalibrated from",
                       absl::StrCat(step.origin_name(), ":", step.origin_version()));
  if (step.has_brier_after()) {
    facts.emplace_back("Brier score",
                       absl::StrCat(Fixed(step.brier_before()), " before and ",
                                    Fixed(step.brier_after()), " after, on held-out bags"));
  }
  AddOutcomeFacts(job.outcome(), job.events(), facts);
  if (TaskOf(job).one_class()) facts.emplace_back("outcome", OutcomeText(job));
  facts.emplace_back(TaskOf(job).labels() ? "labels" : "classes", FirstFew(classes));
  if (TaskOf(job).one_class() && classes.size() == 2)
    facts.emplace_back("positive class", classes[1]);
  if (job.has_provenance())
    facts.emplace_back("algorithm", AlgorithmText(ProvenanceOfJob(job).settings()));
  facts.emplace_back("instances get", DescribeIntake(job.study().intake()));
  if (report.has_threshold())
    facts.emplace_back("threshold", ThresholdText(report.threshold(), report.threshold_method()));
  if (job.has_report()) facts.emplace_back("tested", TestedText(job));
  return facts;
}

void AddEvaluation(const Writer& out, const v1::EvaluationReport& report) {
  AddFigures(out, report);
  AddAddedValue(out, report);
  AddShortcuts(out, report);
  AddLearningCurve(out, report);
  AddTaskSections(out, report);
  AddSubgroups(out, report);
  AddPopulations(out, report);
  const Writer maps = out.Section("Out-of-fold heat maps");
  maps.Add(kPages).set_note(
      report.has_heat_maps()
          ? "Each is from a model that was not trained on the bag."
          : "To see here the evidence in each bag, from a model that never saw it, evaluate "
            "with --heat-maps.");
  if (report.has_heat_maps()) maps.Add(kPages).set_drawing("heat-maps");
  AddTypes(out, report);
  AddFeatures(out, report.feature_findings(), report.outcome().task(), "held-out");
  if (report.findings_withheld()) {
    out.Section("What the model rests on")
        .Add(kEverywhere, "withheld")
        .set_note(absl::StrCat("No features or types are listed, as the bags were not shown to ",
                               report.has_covariates_alone() ? "add to the covariates."
                                                             : "say anything of the outcome."));
  }
  AddFolds(out, report);
  if (!report.methods().empty())
    out.Section("Methods").Add(kDetails, "methods").set_paragraph(report.methods());
}

std::string TitleOf(const v1::Job& job) {
  if (job.has_recalibration()) return "Recalibration of " + ModelText(job.model());
  if (job.kind() == v1::JOB_KIND_TRAIN) return "Training of " + ModelText(job.model());
  if (job.kind() == v1::JOB_KIND_TEST) return "Test of " + ModelText(job.model());
  const std::string outcome = OutcomeText(job);
  return outcome.empty() ? "Cross-validation" : "Cross-validation of " + outcome;
}

std::string FitTimeText(const v1::Job& job) {
  if (job.report().fit_seconds() > 0) return DurationText(job.report().fit_seconds()) + " a fold";
  return job.fit_seconds() > 0 ? DurationText(job.fit_seconds()) : "";
}

std::string SideText(const std::string& id, const v1::Provenance& provenance) {
  if (!provenance.has_settings()) return id;
  return absl::StrCat(id, ": ", SettingsText(provenance.settings()),
                      provenance.encoder().empty() ? "" : ", encoder ", provenance.encoder());
}

}  // namespace
}  // namespace wording

v1::Document DescribeJob(const v1::Job& job, std::span<const std::string> warnings,
                         Lettering lettering) {
  v1::Document document;
  document.set_title(wording::TitleOf(job));
  const wording::Writer out(document, lettering);
  wording::AddVerdicts(out, job.report());
  for (const std::string& warning : warnings) out.Add(wording::kEverywhere).set_warning(warning);
  out.AddFacts(wording::kTerminal, "", wording::StateFacts(job));
  out.AddFacts(wording::kEverywhere, "facts", wording::JobFacts(job));
  out.AddFacts(
      wording::kPages, "",
      {{"date", wording::DateText(job.has_end_time() ? job.end_time() : job.create_time())}});
  if (job.has_report()) wording::AddEvaluation(out, job.report());
  v1::Provenance provenance = ProvenanceOfJob(job);
  if (provenance.data_digest().empty()) provenance.set_data_digest(job.dataset_id());
  wording::AddProvenance(out, job.has_report() ? wording::kDetails : wording::kEverywhere,
                         provenance,
                         {{"created by", job.created_by()},
                          {"model digest", job.has_report() ? job.model().digest() : ""},
                          {"fit time", wording::FitTimeText(job)}});
  out.AddFacts(wording::kPages, "", {{"job", job.id()}});
  return document;
}

v1::Document DescribeComparison(const v1::Comparison& comparison, const std::string& first_job,
                                const std::string& second_job, Lettering lettering) {
  v1::Document document;
  document.set_title("Comparison");
  const wording::Writer out(document, lettering);
  out.Add(wording::kEverywhere).set_verdict(comparison.verdict());
  out.AddFacts(
      wording::kEverywhere, "facts",
      {{"first", wording::SideText(first_job, comparison.first_provenance())},
       {"second", wording::SideText(second_job, comparison.second_provenance())},
       {"paired", Count(comparison.bags(), "bag") + " of " + Count(comparison.groups(), "group")}});
  wording::Writer::Table table =
      out.AddTable(wording::kEverywhere, "differences", "The first less the second");
  for (const FigureKind* kind :
       wording::KindsIn(comparison.outcome().task(), {&comparison.differences()})) {
    const v1::Figure* difference = kind->In(comparison.differences());
    table.Row().Add("figure", {out.Name(kind->title)});
    table.Add("first", wording::ValueOf(*kind, kind->In(comparison.first())));
    table.Add("second", wording::ValueOf(*kind, kind->In(comparison.second())));
    table.AddFigure("difference", *kind, difference).Add("p", wording::PValueOf(difference));
  }
  return document;
}

}  // namespace milserve
