// A page is its data as JSON, and the scripts of client/report/web that draw it.
#include "client/report/pages.h"

#include <algorithm>
#include <vector>

#include "absl/strings/escaping.h"
#include "client/report/answers.h"
#include "client/report/colour_scale.h"
#include "client/report/figures.h"
#include "client/report/json_writer.h"
#include "client/report/message_json.h"
#include "client/report/web_assets.h"
#include "core/base/status.h"

namespace milserve::client {
namespace {

// An instance takes 22 bytes with its coords, and browsers hold at most 512 MiB in one string.
constexpr size_t kMaxPageInstances = 20'000'000;

void WritePage(absl::string_view title, absl::string_view script, std::ostream& out,
               absl::FunctionRef<void(JsonWriter&)> fields) {
  out << R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>)"
      << title << "</title>\n<style>\n"
      << web::kPageCss << "</style>\n<body>\n<noscript>This report needs JavaScript.</noscript>\n"
      << R"(<script id="data" type="application/json">)";
  JsonWriter json(out);
  json.Object([&] { fields(json); });
  out << "</script>\n<script>\n" << web::kPageJs << script << "</script>\n</body>\n</html>\n";
}

// Little-endian float32 in base64, which a browser reads far faster than a list of numbers.
std::string Packed(const std::vector<float>& values) {
  return absl::Base64Escape(
      {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)});
}

// In the order of the bag's rows.
template <typename Values>
std::string PackedByRow(const Bag& bag, const v1::InstanceEvidence& evidence,
                        const Values& values) {
  std::vector<float> by_row(bag.rows);
  for (int rank = 0; rank < values.size(); ++rank) by_row[evidence.indexes(rank)] = values[rank];
  return Packed(by_row);
}

void WriteExplanation(const Bag& bag, const v1::BagLocalization& answer, v1::Task task,
                      JsonWriter& json) {
  const v1::InstanceEvidence& evidence = answer.instances();
  WriteFields(answer, json, /*left_out=*/{"prediction", "instances"});
  json.Field("unit", ScoreUnit(task, answer.class_name()));
  json.Field("flags", std::ranges::count(evidence.flagged(), true));
  json.Field("scores", PackedByRow(bag, evidence, evidence.scores()));
  json.Field("contributions", PackedByRow(bag, evidence, evidence.contributions()));
}

void WriteScale(const ColourScale& scale, JsonWriter& json) {
  json.Object([&] {
    json.Field("low", scale.low).Field("centre", scale.centre).Field("high", scale.high);
  });
}

void WriteFigureNames(const v1::EvaluationReport& report, JsonWriter& json) {
  v1::Figures used = report.figures();
  for (const v1::TargetReport& target : report.targets()) used.MergeFrom(target.figures());
  const std::vector<NamedFigure> figures = DefinedFigures(used);
  json.Key("figure_names").Object([&] {
    for (const NamedFigure& one : figures) json.Field(one.key, one.name);
  });
  json.Key("figures_with_unit").Array([&] {
    for (const NamedFigure& one : figures) {
      if (one.has_unit) json.Value(one.key);
    }
  });
}

void WriteLayout(const Bag& bag, std::optional<double> tile_size, JsonWriter& json) {
  json.Field("rows", bag.rows);
  json.Key("ids").Values(bag.instance_ids);
  std::vector<float> coords;
  for (const Coords at : bag.coords) {
    coords.insert(coords.end(), {static_cast<float>(at.x), static_cast<float>(at.y)});
  }
  json.Field("coords", Packed(coords));
  json.Key("slides").Objects(bag.slides, [&](const Slide& slide) {
    json.Field("id", slide.id).Field("first", slide.first_row).Field("rows", slide.rows);
    json.Field("tile", tile_size.value_or(slide.tile_size.value_or(0)));
  });
}

}  // namespace

absl::Status CheckPageSize(const BagCollection& data, size_t maps) {
  size_t id_bytes = 0;
  for (const Bag& bag : data.bags) {
    for (const std::string& id : bag.instance_ids) id_bytes += id.size() + 3;
  }
  // A further map repeats neither coords nor ids, and so takes half as much.
  if (data.instances() * (maps + 1) / 2 + id_bytes / 22 <= kMaxPageInstances)
    return absl::OkStatus();
  return Invalid("a report of ", data.instances(), " instances is more than a browser can open ",
                 "(the limit is ", kMaxPageInstances, ", and lower if they have ids); make one ",
                 "for each part of the data");
}

void WriteLocalizationPage(const BagCollection& data, std::span<const v1::LocalizeResponse> answers,
                           std::optional<double> tile_size, std::ostream& out) {
  const std::string script = absl::StrCat(web::kHeatMapJs, web::kLocalizationJs);
  WritePage("milserve: localization", script, out, [&](JsonWriter& json) {
    const v1::LocalizeResponse& first = answers.front();
    json.Key("model").Object([&] { WriteFields(first.model(), json); });
    json.Field("task", TaskText(first.task())).Key("classes").Values(first.classes());
    json.Key("scales").Object([&] {
      WriteScale(ColourScale::OfScores(answers), json.Key("scores"));
      WriteScale(ColourScale::OfContributions(answers), json.Key("contributions"));
    });
    json.Key("bags").Objects(data.bags, [&](const Bag& bag) {
      const int index = &bag - data.bags.data();
      const v1::BagPrediction& prediction = first.bags(index).prediction();
      WriteFields(prediction, json, /*left_out=*/{"survival", "survival_times"});
      if (const auto median = MedianTime(prediction)) json.Field("median_time", *median);
      WriteLayout(bag, tile_size, json);
      json.Key("explanations").Objects(answers, [&](const v1::LocalizeResponse& answer) {
        WriteExplanation(bag, answer.bags(index), answer.task(), json);
      });
    });
  });
}

void WriteEvaluationPage(const v1::Job& job, std::span<const v1::HeldOutPrediction> predictions,
                         std::span<const std::string> warnings, std::ostream& out) {
  const std::string script = absl::StrCat(web::kPlotJs, web::kCurvesJs, web::kDecisionsJs,
                                          web::kRegressionJs, web::kSurvivalJs, web::kEvaluationJs);
  WritePage("milserve: evaluation", script, out, [&](JsonWriter& json) {
    if (job.has_model()) json.Key("model").Object([&] { WriteFields(job.model(), json); });
    json.Field("job", job.id());
    WriteOutcome(job.report().outcome(), job.report().classes(), json);
    WriteFigureNames(job.report(), json);
    json.Key("warnings").Values(warnings);
    WriteEvaluation(job.report(), json);
    json.Key("predictions").Objects(predictions, [&](const auto& one) { WriteFields(one, json); });
  });
}

}  // namespace milserve::client
