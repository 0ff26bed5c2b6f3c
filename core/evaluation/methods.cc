#include "core/evaluation/methods.h"

#include <algorithm>
#include <set>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/base/listing.h"
#include "core/base/text.h"
#include "core/figures/kinds.h"
#include "core/figures/notation.h"

namespace milserve {
namespace {

std::string DataSentences(const DataSet& data, const v1::EvaluationReport& report) {
  const v1::Provenance& provenance = report.provenance();
  const auto& columns = provenance.origin().outcome_columns();
  const std::string& group = provenance.origin().group_column();
  std::string text = absl::StrCat("We tested ", Count(report.bags(), "bag"));
  if (report.groups() > 0) {
    absl::StrAppend(&text, " of ", Count(report.groups(), "group"),
                    group.empty() ? "" : " (by '" + group + "')");
  }
  if (report.events() > 0) absl::StrAppend(&text, " with ", Count(report.events(), "event"));
  absl::StrAppend(&text, ". Each instance had ", Count(data.features(), "feature"),
                  provenance.encoder().empty() ? "" : " from ", provenance.encoder(), ".");
  if (!columns.empty()) {
    absl::StrAppend(&text, " The outcome was ", Listed(std::vector(columns.begin(), columns.end())),
                    ".");
  }
  std::vector<std::string> covariates(data.study().covariates.size());
  std::ranges::transform(data.study().covariates, covariates.begin(), &v1::Covariate::name);
  if (!covariates.empty())
    absl::StrAppend(&text, " The covariates ", Listed(covariates, 64),
                    " entered the score linearly.");
  return text;
}

std::string ModelSentences(const v1::Provenance& provenance,
                           std::span<const v1::SplitResult> results, bool cross_validated) {
  std::set<int> algorithms;
  for (const v1::SplitResult& result : results)
    algorithms.insert(result.algorithms().begin(), result.algorithms().end());
  std::vector<std::string> members;
  members.reserve(algorithms.size());
  for (const int algorithm : algorithms) {
    const auto [title, source] = KindOfAlgorithm(static_cast<v1::Algorithm>(algorithm));
    members.push_back(*source == 0 ? title : absl::StrCat(title, " (", source, ")"));
  }
  std::string text = absl::StrCat(
      " We used milserve ", provenance.release(), " for multiple-instance learning, with the seed ",
      provenance.settings().seed(), ". ", cross_validated ? "The models" : "The model",
      provenance.settings().recipe() == v1::RECIPE_PAPER
          ? " followed the published procedure of "
          : ", weighted and calibrated by cross-validation within the training bags, drew on ",
      members.empty() ? "no instances" : absl::StrJoin(members, "; "), ".");
  const v1::TrainingSettings& given = provenance.settings();
  if (given.neighbours() > 0)
    absl::StrAppend(&text, " Each instance also saw its ", given.neighbours(),
                    " nearest neighbours.");
  if (!provenance.marks_digest().empty())
    text += " Marked instances of the training bags guided it.";
  if (!cross_validated)
    return text + " It was trained beforehand, and nothing was fitted to these bags.";
  return absl::StrCat(text, " The bags were divided into ", provenance.folds(),
                      provenance.grouped() ? ", and no group was both trained on and tested" : "",
                      ". Every step of training was repeated for each fold.",
                      results.size() > 1 ? " Figures are means over the test folds." : "");
}

std::string StatisticsSentences(const v1::EvaluationReport& report, bool several_folds) {
  std::string text = absl::StrCat(
      " The main figure was the ", TaskOf(report).main().title,
      ". 95% intervals come from the jackknife over ", report.groups() > 0 ? "groups" : "bags",
      ", and for shares from Clopper and Pearson's method with the effective number of cases",
      several_folds
          ? "; their variance was raised, up to about twofold, as folds share training bags."
          : ".");
  if (report.has_chance_p_value()) {
    absl::StrAppend(
        &text,
        " Performance above chance was tested by a one-sided rank test of the held-out scores",
        report.groups() > 0 ? " that allows for groups" : "",
        several_folds ? ", within folds and with its variance doubled." : ".");
  }
  if (report.has_added_value())
    text += " The gain over the covariates alone is a paired difference, with Student's t.";
  if (!report.hazard_ratios().empty()) {
    absl::StrAppend(&text, " Hazard ratios are from one Cox model of the held-out score",
                    report.has_covariates_alone() ? " and the covariates" : "",
                    ", with Efron's rule for ties",
                    report.groups() > 0 ? " and variances that allow for groups." : ".");
  }
  if (several_folds && report.has_log_rank_p()) {
    text +=
        " The variances of the log-rank test and of the score's coefficient were doubled, unless "
        "chance was ruled out at 0.001 even so (for the coefficient, with at least 60 groups). A "
        "strong score's was raised in any case, by a third of its square.";
  }
  if (report.has_population_search()) {
    text +=
        " Populations were sought among clusters and gates that were drawn without the outcome, "
        "and tested by Westfall and Young's permutations of whole groups.";
  }
  if (report.brier_span_size() == 2) {
    absl::StrAppend(&text, " The Brier score was integrated from ", Rounded(report.brier_span(0)),
                    " to ", Rounded(report.brier_span(1)),
                    ", with censoring estimated on the tested bags.");
  }
  for (const v1::Shortcut& site : report.shortcuts()) {
    if (!site.confounded()) continue;
    absl::StrAppend(&text, " The column '", site.name(), "' was confounded with the outcome",
                    site.has_held_out()
                        ? ", so figures were also measured with its values kept apart."
                        : ", and the two could not be told apart.");
  }
  return text;
}

}  // namespace

std::string DescribeMethods(const DataSet& data, const v1::EvaluationReport& report,
                            std::span<const v1::SplitResult> results, bool cross_validated) {
  return DataSentences(data, report) +
         ModelSentences(report.provenance(), results, cross_validated) +
         StatisticsSentences(report, results.size() > 1);
}

}  // namespace milserve
