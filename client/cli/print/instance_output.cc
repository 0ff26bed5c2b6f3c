#include "client/cli/print/instance_output.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "client/cli/commands/outputs.h"
#include "client/cli/print/console.h"
#include "client/report/answers.h"
#include "client/report/instance_details.h"
#include "client/report/message_json.h"
#include "client/report/output_file.h"
#include "client/report/result_tables.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace milserve::client {
namespace {

std::string UnitOf(const BagEvidence& one) {
  const TaskKind& task = TaskOf(one.answer.task());
  if (task.score_unit == kOutcomeUnit) return "units of " + one.answer.bags(one.bag).class_name();
  // Of more classes, a probability also depends on the other classes' scores.
  return task.one_class() && one.answer.classes_size() > 2 ? "logit" : std::string(task.score_unit);
}

absl::Status WriteSlideFiles(const BagCollection& data, const v1::LocalizeResponse& answer,
                             const std::vector<SlideExport>& slides,
                             absl::FunctionRef<ColourScale(const SlideExport&)> scale_of,
                             const Arguments& arguments) {
  if (slides.empty()) return absl::OkStatus();
  MILSERVE_RETURN_IF_ERROR(MakeFolder(arguments.geojson));
  for (const SlideExport& slide : slides) {
    MILSERVE_RETURN_IF_ERROR(WriteFile(slide.path, [&](std::ostream& out) {
      WriteGeoJson(data, answer, slide, scale_of(slide), InstancesToGive(arguments), out);
    }));
  }
  Note(absl::StrCat("wrote ", Count(slides.size(), "file"), " in ", arguments.geojson));
  return absl::OkStatus();
}

}  // namespace

bool PrintsInstances(const Arguments& arguments) {
  return !arguments.json && arguments.output.empty() && arguments.report.empty() &&
         arguments.geojson.empty();
}

size_t InstancesToGive(const Arguments& arguments) {
  constexpr size_t kPrinted = 5;
  return arguments.top.value_or(PrintsInstances(arguments) ? kPrinted : kAllInstances);
}

void WriteEvidence(const BagEvidence& one, size_t top, JsonWriter& json) {
  const Bag& bag = one.data.bags[one.bag];
  const v1::BagLocalization& answer = one.answer.bags(one.bag);
  const std::string type_key = TypeKey(one.data);
  json.Field("class", answer.class_name()).Field("target", answer.class_name());
  json.Field("score", answer.score()).Field("base", answer.base());
  json.Field("score_unit", UnitOf(one));
  if (answer.has_flag_above()) {
    json.Field("flag_above", answer.flag_above()).Field("flagged_share", answer.flagged_share());
  }
  if (answer.evidence() != v1::EVIDENCE_KIND_UNSPECIFIED) {
    json.Field("evidence", EnumText(*v1::EvidenceKind_descriptor(), answer.evidence()));
  }
  WriteMessages(answer.covariate_terms(), json.Key("covariate_terms"));
  json.Key("matches").Objects(answer.matches(), [&](const v1::ConceptMatch& match) {
    WriteFields(match, json);
    InstanceDetails(bag, match.instance()).Write(type_key, json);
  });
  const v1::InstanceEvidence& evidence = answer.instances();
  json.Key("instances").Array([&] {
    for (size_t rank = 0; rank < std::min<size_t>(top, evidence.indexes_size()); ++rank) {
      json.Object([&] {
        json.Field("index", evidence.indexes(rank)).Field("score", evidence.scores(rank));
        json.Field("contribution", evidence.contributions(rank));
        if (!evidence.flagged().empty()) json.Field("flagged", evidence.flagged(rank));
        InstanceDetails(bag, evidence.indexes(rank)).Write(type_key, json);
        if (!evidence.labels().empty()) json.Field("label", MilesLabelText(evidence, rank));
        if (one.memberships.search != nullptr)
          json.Key("populations").Values(one.memberships.Of(one.bag, evidence.indexes(rank)));
      });
    }
  });
}

void PrintEvidence(const BagEvidence& one, const std::string& headline, size_t top) {
  const Bag& bag = one.data.bags[one.bag];
  const v1::BagLocalization& answer = one.answer.bags(one.bag);
  const v1::InstanceEvidence& evidence = answer.instances();
  const size_t shown = std::min<size_t>(top, evidence.indexes_size());
  const auto text = TaskOf(one.answer.task()).score_unit == kOutcomeUnit ? Measured : Fixed;
  Print(
      absl::StrCat(bag.id, ": ", headline, "; ",
                   shown < bag.rows ? absl::StrCat("the best ", shown, " of ") : "",
                   Count(bag.rows, "instance"), ", in ", UnitOf(one),
                   answer.has_flag_above() ? ", flagged above " + text(answer.flag_above()) : ""));
  if (answer.evidence() == v1::EVIDENCE_KIND_PROPORTION) {
    Print(absl::StrFormat("  a proportion decides: the flagged population is %.3g%% of this bag",
                          100 * answer.flagged_share()));
  }
  for (const v1::CovariateTerm& term : answer.covariate_terms()) {
    Print(absl::StrCat("  the covariate ", term.name(), " adds ", text(term.contribution())));
  }
  std::vector<Row> rows = {{"", "index", "score", "contribution"}};
  if (!evidence.flagged().empty()) rows.front().emplace_back("flagged");
  const InstanceDetails known(bag, 0);
  if (known.id != nullptr) rows.front().emplace_back("id");
  if (known.type != nullptr) rows.front().push_back(TypeKey(one.data));
  if (known.slide != nullptr) rows.front().emplace_back("slide");
  if (known.coords != nullptr) rows.front().emplace_back("x, y");
  if (one.memberships.search != nullptr) rows.front().emplace_back("populations");
  for (size_t rank = 0; rank < shown; ++rank) {
    const InstanceDetails details(bag, evidence.indexes(rank));
    Row& row =
        rows.emplace_back(Row{"", absl::StrCat(evidence.indexes(rank)), text(evidence.scores(rank)),
                              text(evidence.contributions(rank))});
    if (!evidence.flagged().empty()) row.emplace_back(evidence.flagged(rank) ? "yes" : "no");
    if (details.id != nullptr) row.push_back(*details.id);
    if (details.type != nullptr) row.push_back(*details.type);
    if (details.slide != nullptr) row.push_back(details.slide->id);
    if (details.coords != nullptr) {
      row.push_back(ExactText(details.coords->x) + ", " + ExactText(details.coords->y));
    }
    if (one.memberships.search != nullptr)
      row.push_back(absl::StrJoin(one.memberships.Of(one.bag, evidence.indexes(rank)), "; "));
  }
  PrintTable(rows);
}

absl::StatusOr<std::vector<SlideExport>> PlanSlideFiles(const BagCollection& data,
                                                        const Arguments& arguments) {
  if (arguments.geojson.empty()) return std::vector<SlideExport>();
  MILSERVE_ASSIGN_OR_RETURN(
      std::vector<SlideExport> slides,
      PlanGeoJson(data, arguments.geojson, arguments.tile_size, arguments.microns_per_pixel));
  if (arguments.origin && !slides.empty()) {
    if (slides.size() > 1)
      return Invalid("each slide has its own --origin; give one slide at a time");
    slides.front().scale.origin = *arguments.origin;
  }
  MILSERVE_RETURN_IF_ERROR(CheckOutputs(arguments, slides));
  return slides;
}

absl::Status WriteInstanceFiles(const BagCollection& data, const v1::LocalizeResponse& answer,
                                const std::vector<SlideExport>& slides,
                                absl::FunctionRef<ColourScale(const SlideExport&)> scale_of,
                                const Arguments& arguments, const Memberships& memberships) {
  absl::Status status = WriteOutput(arguments.output, [&](std::ostream& out) {
    WriteInstancesCsv(data, answer, memberships, InstancesToGive(arguments), out);
  });
  status.Update(WriteSlideFiles(data, answer, slides, scale_of, arguments));
  return status;
}

}  // namespace milserve::client
