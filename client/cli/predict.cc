// predict and localize.
#include <algorithm>
#include <filesystem>
#include <limits>
#include <system_error>

#include "client/cli/commands.h"
#include "client/cli/console.h"
#include "client/cli/inputs.h"
#include "client/cli/job_output.h"
#include "client/cli/outputs.h"
#include "client/cpp/text.h"
#include "client/report/geojson.h"
#include "client/report/instance_details.h"
#include "client/report/message_json.h"
#include "client/report/output_file.h"
#include "client/report/pages.h"
#include "client/report/result_tables.h"
#include "core/base/status.h"

namespace milserve::client {
namespace {

using Classes = google::protobuf::RepeatedPtrField<std::string>;

constexpr size_t kAll = std::numeric_limits<size_t>::max();
// Instances of each bag in the table for people, unless --top says otherwise.
constexpr size_t kShown = 5;

// A cohort from the wrong encoder would otherwise give one warning for each bag.
void NoteWarnings(const std::vector<const v1::BagPrediction*>& predictions, BagCollection& data) {
  constexpr size_t kMostInFull = 5;
  std::vector<std::string> others;
  size_t in_full = 0;
  for (const v1::BagPrediction* bag : predictions) {
    if (bag->warnings().empty()) continue;
    if (++in_full > kMostInFull) {
      others.push_back(bag->bag_id());
      continue;
    }
    for (const std::string& warning : bag->warnings()) {
      data.warnings.push_back(absl::StrCat("bag ", Quote(bag->bag_id()), ": ", warning));
    }
  }
  if (!others.empty()) {
    data.warnings.push_back(absl::StrCat(
        "there are warnings for ", Count(others.size(), "more bag"), ": ", QuotedList(others, 10)));
  }
  Warn(data.warnings);
}

template <typename Response>
void WritePreamble(const Response& answer, const BagCollection& data, JsonWriter& json) {
  json.Field("model", answer.model().name()).Field("version", answer.model().version());
  json.Field("digest", answer.model().digest()).Key("classes").Values(answer.classes());
  if (answer.classes_size() == 2) json.Field("positive_class", answer.classes(1));
  json.Key("warnings").Values(data.warnings);
}

template <typename Response>
void NoteModel(const Response& answer) {
  Note(absl::StrCat(
      "model ", ModelText(answer.model()),
      answer.classes_size() == 2 ? "; the positive class is " + answer.classes(1) : ""));
}

void WritePrediction(const v1::BagPrediction& bag, const Classes& classes, JsonWriter& json) {
  json.Field("bag_id", bag.bag_id()).Field("label", bag.label());
  json.Key("probabilities").Object([&] {
    for (int i = 0; i < classes.size(); ++i) json.Field(classes[i], bag.probabilities(i));
  });
  json.Key("warnings").Values(bag.warnings());
}

double ProbabilityOf(const std::string& name, const v1::BagPrediction& bag,
                     const Classes& classes) {
  const int index = std::ranges::find(classes, name) - classes.begin();
  return index < classes.size() ? bag.probabilities(index) : 0;
}

void PrintPredictions(const v1::ClassifyResponse& answer) {
  const Classes& classes = answer.classes();
  const bool two = classes.size() == 2;
  std::vector<Row> rows = {{"bag", "label", two ? "P(" + classes[1] + ")" : "probability"}};
  for (const v1::BagPrediction& bag : answer.predictions()) {
    rows.push_back({bag.bag_id(), bag.label(),
                    Fixed(ProbabilityOf(two ? classes[1] : bag.label(), bag, classes))});
  }
  PrintTable(rows);
}

void WriteLocalization(const Bag& bag, const v1::BagLocalization& answer, const Classes& classes,
                       size_t top, JsonWriter& json) {
  WritePrediction(answer.prediction(), classes, json);
  json.Field("class", answer.class_name());
  json.Field("score", answer.score()).Field("base", answer.base());
  json.Key("matches").Objects(answer.matches(), [&](const v1::ConceptMatch& match) {
    WriteFields(match, json);
    InstanceDetails(bag, match.instance()).Write(json);
  });
  const v1::InstanceEvidence& evidence = answer.instances();
  json.Key("instances").Array([&] {
    for (size_t rank = 0; rank < std::min<size_t>(top, evidence.indexes_size()); ++rank) {
      json.Object([&] {
        json.Field("index", evidence.indexes(rank)).Field("score", evidence.scores(rank));
        json.Field("contribution", evidence.contributions(rank));
        InstanceDetails(bag, evidence.indexes(rank)).Write(json);
        if (!evidence.labels().empty()) json.Field("label", MilesLabelText(evidence, rank));
      });
    }
  });
}

void PrintLocalization(const Bag& bag, const v1::BagLocalization& answer, const Classes& classes,
                       size_t top) {
  const v1::InstanceEvidence& evidence = answer.instances();
  const size_t shown = std::min<size_t>(top, evidence.indexes_size());
  Print(absl::StrCat(bag.id, ": ", answer.prediction().label(), ", P(", answer.class_name(), ") = ",
                     Fixed(ProbabilityOf(answer.class_name(), answer.prediction(), classes)), "; ",
                     shown < bag.rows ? absl::StrCat("the best ", shown, " of ") : "",
                     Count(bag.rows, "instance")));
  std::vector<Row> rows = {{"", "index", "score", "contribution"}};
  const InstanceDetails known(bag, 0);
  if (known.id != nullptr) rows.front().emplace_back("id");
  if (known.slide != nullptr) rows.front().emplace_back("slide");
  if (known.coords != nullptr) rows.front().emplace_back("x, y");
  for (size_t rank = 0; rank < shown; ++rank) {
    const InstanceDetails details(bag, evidence.indexes(rank));
    Row& row =
        rows.emplace_back(Row{"", absl::StrCat(evidence.indexes(rank)),
                              Fixed(evidence.scores(rank)), Fixed(evidence.contributions(rank))});
    if (details.id != nullptr) row.push_back(*details.id);
    if (details.slide != nullptr) row.push_back(details.slide->id);
    if (details.coords != nullptr) {
      row.push_back(ExactText(details.coords->x) + ", " + ExactText(details.coords->y));
    }
  }
  PrintTable(rows);
}

absl::Status WriteSlideFiles(const BagCollection& data, const v1::LocalizeResponse& answer,
                             const std::vector<SlideExport>& slides, const Arguments& arguments) {
  if (slides.empty()) return absl::OkStatus();
  std::error_code error;
  std::filesystem::create_directories(arguments.geojson, error);
  if (error)
    return absl::ErrnoToStatus(error.value(), "cannot make " + Printable(arguments.geojson));
  for (const SlideExport& slide : slides) {
    MILSERVE_RETURN_IF_ERROR(WriteFile(slide.path, [&](std::ostream& out) {
      WriteGeoJson(data, answer, slide, arguments.top.value_or(kAll), out);
    }));
  }
  Note(absl::StrCat("wrote ", Count(slides.size(), "file"), " in ", arguments.geojson));
  return absl::OkStatus();
}

// One that fails, such as a closed pipe, does not cost the others.
absl::Status WriteLocalizationFiles(const BagCollection& data, const v1::LocalizeResponse& answer,
                                    const std::vector<SlideExport>& slides,
                                    const Arguments& arguments) {
  absl::Status status = WriteOutput(arguments.output, [&](std::ostream& out) {
    WriteInstancesCsv(data, answer, arguments.top.value_or(kAll), out);
  });
  status.Update(WriteOutput(arguments.report, [&](std::ostream& out) {
    WriteLocalizationPage(data, answer, arguments.tile_size, out);
  }));
  status.Update(WriteSlideFiles(data, answer, slides, arguments));
  return status;
}

}  // namespace

absl::Status Predict(const Arguments& arguments) {
  MILSERVE_ASSIGN_OR_RETURN(const Client client, Client::Connect(arguments.connect));
  MILSERVE_ASSIGN_OR_RETURN(ModelInput input, ReadForModel(client, arguments, Purpose::kPredict));
  MILSERVE_ASSIGN_OR_RETURN(
      const v1::ClassifyResponse answer,
      client.Classify(input.model, input.data, ProgressBar("Classifying").AsProgress()));
  std::vector<const v1::BagPrediction*> predictions;
  for (const v1::BagPrediction& bag : answer.predictions()) predictions.push_back(&bag);
  if (!arguments.json) NoteModel(answer);
  NoteWarnings(predictions, input.data);
  MILSERVE_RETURN_IF_ERROR(
      WriteOutput(arguments.output, [&](std::ostream& out) { WritePredictionsCsv(answer, out); }));
  if (arguments.json) {
    PrintJson([&](JsonWriter& json) {
      WritePreamble(answer, input.data, json);
      json.Key("predictions").Objects(answer.predictions(), [&](const v1::BagPrediction& bag) {
        WritePrediction(bag, answer.classes(), json);
      });
    });
  } else if (arguments.output.empty()) {
    PrintPredictions(answer);
  }
  return absl::OkStatus();
}

absl::Status Localize(const Arguments& arguments) {
  MILSERVE_ASSIGN_OR_RETURN(const Client client, Client::Connect(arguments.connect));
  MILSERVE_ASSIGN_OR_RETURN(ModelInput input, ReadForModel(client, arguments, Purpose::kPredict,
                                                           /*keep_coords=*/true));
  BagCollection& data = input.data;
  std::vector<SlideExport> slides;
  if (!arguments.geojson.empty()) {
    MILSERVE_ASSIGN_OR_RETURN(slides, PlanGeoJson(data, arguments.geojson, arguments.tile_size,
                                                  arguments.microns_per_pixel));
    MILSERVE_RETURN_IF_ERROR(CheckOutputs(arguments, slides));
  }
  if (!arguments.report.empty()) MILSERVE_RETURN_IF_ERROR(CheckPageSize(data));

  const bool as_table = !arguments.json && arguments.output.empty() && arguments.report.empty() &&
                        arguments.geojson.empty();
  const size_t top = arguments.top.value_or(as_table ? kShown : kAll);
  v1::LocalizeOptions options;
  options.set_class_name(arguments.class_name);
  options.set_top_matches(arguments.matches);
  // A heat map needs every instance.
  if (top != kAll && arguments.report.empty()) options.set_top(top);
  MILSERVE_ASSIGN_OR_RETURN(
      const v1::LocalizeResponse answer,
      client.Localize(input.model, data, options, ProgressBar("Localizing").AsProgress()));

  std::vector<const v1::BagPrediction*> predictions;
  for (const v1::BagLocalization& bag : answer.bags()) predictions.push_back(&bag.prediction());
  if (!arguments.json) NoteModel(answer);
  NoteWarnings(predictions, data);
  MILSERVE_RETURN_IF_ERROR(WriteLocalizationFiles(data, answer, slides, arguments));
  for (int i = 0; as_table && i < answer.bags_size(); ++i) {
    PrintLocalization(data.bags[i], answer.bags(i), answer.classes(), top);
  }
  if (!arguments.json) return absl::OkStatus();
  PrintJson([&](JsonWriter& json) {
    WritePreamble(answer, data, json);
    auto bag = data.bags.begin();
    json.Key("bags").Objects(answer.bags(), [&](const v1::BagLocalization& one) {
      WriteLocalization(*bag++, one, answer.classes(), top, json);
    });
  });
  return absl::OkStatus();
}

}  // namespace milserve::client
