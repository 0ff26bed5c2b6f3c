// A page is its data as JSON, and the scripts of client/report/web that draw it.
#include "client/report/pages.h"

#include <vector>

#include "absl/strings/escaping.h"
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

void WriteBag(const Bag& bag, const v1::BagLocalization& answer, std::optional<double> tile_size,
              JsonWriter& json) {
  const v1::InstanceEvidence& evidence = answer.instances();
  WriteFields(answer.prediction(), json);
  json.Field("class", answer.class_name()).Field("rows", bag.rows);
  json.Field("score", answer.score()).Field("base", answer.base());
  json.Field("scores", PackedByRow(bag, evidence, evidence.scores()));
  json.Field("contributions", PackedByRow(bag, evidence, evidence.contributions()));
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
  json.Key("matches").Objects(answer.matches(), [&](const auto& one) { WriteFields(one, json); });
}

}  // namespace

absl::Status CheckPageSize(const BagCollection& data) {
  size_t id_bytes = 0;
  for (const Bag& bag : data.bags) {
    for (const std::string& id : bag.instance_ids) id_bytes += id.size() + 3;
  }
  if (data.instances() + id_bytes / 22 <= kMaxPageInstances) return absl::OkStatus();
  return Invalid("a report of ", data.instances(), " instances is more than a browser can open ",
                 "(the limit is ", kMaxPageInstances, ", and lower if they have ids); make one ",
                 "for each part of the data");
}

void WriteLocalizationPage(const BagCollection& data, const v1::LocalizeResponse& answer,
                           std::optional<double> tile_size, std::ostream& out) {
  const std::string script = absl::StrCat(web::kHeatMapJs, web::kLocalizationJs);
  WritePage("milserve: localization", script, out, [&](JsonWriter& json) {
    json.Key("model").Object([&] { WriteFields(answer.model(), json); });
    json.Key("classes").Values(answer.classes());
    auto bag = data.bags.begin();
    json.Key("bags").Objects(answer.bags(), [&](const v1::BagLocalization& one) {
      WriteBag(*bag++, one, tile_size, json);
    });
  });
}

void WriteEvaluationPage(const v1::Job& job, std::span<const v1::HeldOutPrediction> predictions,
                         std::span<const std::string> warnings, std::ostream& out) {
  const std::string script = absl::StrCat(web::kCurvesJs, web::kEvaluationJs);
  WritePage("milserve: evaluation", script, out, [&](JsonWriter& json) {
    if (job.has_model()) json.Key("model").Object([&] { WriteFields(job.model(), json); });
    json.Field("job", job.id()).Key("classes").Values(job.report().classes());
    json.Key("warnings").Values(warnings);
    WriteEvaluation(job.report(), json);
    json.Key("predictions").Objects(predictions, [&](const auto& one) { WriteFields(one, json); });
  });
}

}  // namespace milserve::client
