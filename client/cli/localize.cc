#include <algorithm>
#include <filesystem>
#include <limits>
#include <system_error>

#include "client/cli/answer_output.h"
#include "client/cli/commands.h"
#include "client/cli/console.h"
#include "client/cli/inputs.h"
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

constexpr size_t kAll = std::numeric_limits<size_t>::max();
// Instances of each bag in the table for people, unless --top says otherwise.
constexpr size_t kShown = 5;

void WriteLocalization(const Bag& bag, const v1::BagLocalization& answer,
                       const v1::LocalizeResponse& all, size_t top, JsonWriter& json) {
  WriteAnswer(answer.prediction(), all.task(), all.classes(), json);
  json.Field("class", answer.class_name()).Field("target", answer.class_name());
  json.Field("score", answer.score()).Field("base", answer.base());
  json.Field("score_unit", ScoreUnit(all.task(), answer.class_name()));
  if (answer.has_flag_above()) json.Field("flag_above", answer.flag_above());
  json.Key("covariate_terms").Objects(answer.covariate_terms(), [&](const v1::CovariateTerm& term) {
    WriteFields(term, json);
  });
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
        if (!evidence.flagged().empty()) json.Field("flagged", evidence.flagged(rank));
        InstanceDetails(bag, evidence.indexes(rank)).Write(json);
        if (!evidence.labels().empty()) json.Field("label", MilesLabelText(evidence, rank));
      });
    }
  });
}

std::string Headline(const v1::BagLocalization& answer, const v1::LocalizeResponse& all) {
  const std::string text = AnswerText(answer.prediction(), all.task());
  const std::string& target = answer.class_name();
  if (all.task() == v1::TASK_REGRESSION) return absl::StrCat(target, " ", text);
  if (all.task() == v1::TASK_SURVIVAL) return "risk " + text;
  return absl::StrCat(text, ", P(", target,
                      ") = ", Fixed(ProbabilityOf(target, answer.prediction(), all.classes())));
}

void PrintLocalization(const Bag& bag, const v1::BagLocalization& answer,
                       const v1::LocalizeResponse& all, size_t top) {
  const v1::InstanceEvidence& evidence = answer.instances();
  const size_t shown = std::min<size_t>(top, evidence.indexes_size());
  const auto text = all.task() == v1::TASK_REGRESSION ? Measured : Fixed;
  Print(
      absl::StrCat(bag.id, ": ", Headline(answer, all), "; ",
                   shown < bag.rows ? absl::StrCat("the best ", shown, " of ") : "",
                   Count(bag.rows, "instance"), ", in ", ScoreUnit(all.task(), answer.class_name()),
                   answer.has_flag_above() ? ", flagged above " + text(answer.flag_above()) : ""));
  for (const v1::CovariateTerm& term : answer.covariate_terms()) {
    Print(absl::StrCat("  the covariate ", term.name(), " adds ", text(term.contribution())));
  }
  std::vector<Row> rows = {{"", "index", "score", "contribution"}};
  if (!evidence.flagged().empty()) rows.front().emplace_back("flagged");
  const InstanceDetails known(bag, 0);
  if (known.id != nullptr) rows.front().emplace_back("id");
  if (known.slide != nullptr) rows.front().emplace_back("slide");
  if (known.coords != nullptr) rows.front().emplace_back("x, y");
  for (size_t rank = 0; rank < shown; ++rank) {
    const InstanceDetails details(bag, evidence.indexes(rank));
    Row& row =
        rows.emplace_back(Row{"", absl::StrCat(evidence.indexes(rank)), text(evidence.scores(rank)),
                              text(evidence.contributions(rank))});
    if (!evidence.flagged().empty()) row.emplace_back(evidence.flagged(rank) ? "yes" : "no");
    if (details.id != nullptr) row.push_back(*details.id);
    if (details.slide != nullptr) row.push_back(details.slide->id);
    if (details.coords != nullptr) {
      row.push_back(ExactText(details.coords->x) + ", " + ExactText(details.coords->y));
    }
  }
  PrintTable(rows);
}

absl::Status WriteSlideFiles(const ModelInput& input, const v1::LocalizeResponse& answer,
                             const std::vector<SlideExport>& slides, const Arguments& arguments) {
  if (slides.empty()) return absl::OkStatus();
  std::error_code error;
  std::filesystem::create_directories(arguments.geojson, error);
  if (error)
    return absl::ErrnoToStatus(error.value(), "cannot make " + Printable(arguments.geojson));
  for (const SlideExport& slide : slides) {
    const ColourScale scale =
        ColourScale::OfScores(input.found, {&answer, 1}, answer.bags(slide.bag).class_name());
    MILSERVE_RETURN_IF_ERROR(WriteFile(slide.path, [&](std::ostream& out) {
      WriteGeoJson(input.data, answer, slide, scale, arguments.top.value_or(kAll), out);
    }));
  }
  Note(absl::StrCat("wrote ", Count(slides.size(), "file"), " in ", arguments.geojson));
  return absl::OkStatus();
}

// For a report of several labels, an answer for each. None if that is not asked for, or too large.
absl::StatusOr<std::vector<v1::LocalizeResponse>> LocalizeEachLabel(const Client& client,
                                                                    const ModelInput& input,
                                                                    v1::LocalizeOptions options) {
  // Each costs a pass over the bags.
  constexpr int kMostLabels = 32;
  const Classes& labels = input.signature.classes();
  std::vector<v1::LocalizeResponse> answers;
  if (input.signature.outcome().task() != v1::TASK_MULTILABEL || !options.class_name().empty()) {
    return answers;
  }
  if (labels.size() > kMostLabels || !CheckPageSize(input.data, labels.size()).ok()) {
    Note(
        "a map for each label would make the report too large, so it shows each bag's most "
        "probable label; choose another with --target");
    return answers;
  }
  ProgressBar bar("Localizing each label");
  for (const std::string& label : labels) {
    options.set_class_name(label);
    const auto progress = [&, done = answers.size()](double share) {
      bar.Show((done + share) / labels.size());
    };
    MILSERVE_ASSIGN_OR_RETURN(answers.emplace_back(),
                              client.Localize(input.model, input.data, options, progress));
  }
  return answers;
}

// One that fails, such as a closed pipe, does not cost the others.
absl::Status WriteLocalizationFiles(const ModelInput& input, const v1::LocalizeResponse& answer,
                                    std::span<const v1::LocalizeResponse> by_label,
                                    const std::vector<SlideExport>& slides,
                                    const Arguments& arguments) {
  absl::Status status = WriteOutput(arguments.output, [&](std::ostream& out) {
    WriteInstancesCsv(input.data, answer, arguments.top.value_or(kAll), out);
  });
  status.Update(WriteOutput(arguments.report, [&](std::ostream& out) {
    WriteLocalizationPage({input.found,
                           arguments.data,
                           input.data,
                           by_label.empty() ? std::span(&answer, 1) : by_label,
                           arguments.tile_size,
                           {}},
                          out);
  }));
  status.Update(WriteSlideFiles(input, answer, slides, arguments));
  return status;
}

}  // namespace

absl::Status Localize(const Arguments& arguments) {
  MILSERVE_ASSIGN_OR_RETURN(const Client client, Client::Connect(arguments.connect));
  MILSERVE_ASSIGN_OR_RETURN(ModelInput input, ReadForModel(client, arguments, Purpose::kPredict,
                                                           /*keep_coords=*/true));
  BagCollection& data = input.data;
  std::vector<SlideExport> slides;
  if (!arguments.geojson.empty()) {
    MILSERVE_ASSIGN_OR_RETURN(slides, PlanGeoJson(data, arguments.geojson, arguments.tile_size,
                                                  arguments.microns_per_pixel));
    if (!arguments.origin.empty()) {
      if (slides.size() > 1)
        return Invalid("each slide has its own --origin; give one slide at a time");
      slides.front().origin = {arguments.origin[0], arguments.origin[1]};
    }
    MILSERVE_RETURN_IF_ERROR(CheckOutputs(arguments, slides));
  }
  if (!arguments.report.empty()) MILSERVE_RETURN_IF_ERROR(CheckPageSize(data));

  const bool as_table = !arguments.json && arguments.output.empty() && arguments.report.empty() &&
                        arguments.geojson.empty();
  const size_t top = arguments.top.value_or(as_table ? kShown : kAll);
  v1::LocalizeOptions options;
  options.set_class_name(arguments.target);
  options.set_top_matches(arguments.matches);
  // A heat map needs every instance.
  if (top != kAll && arguments.report.empty()) options.set_top(top);
  MILSERVE_ASSIGN_OR_RETURN(
      const v1::LocalizeResponse answer,
      client.Localize(input.model, data, options, ProgressBar("Localizing").AsProgress()));

  std::vector<const v1::BagPrediction*> predictions;
  for (const v1::BagLocalization& bag : answer.bags()) predictions.push_back(&bag.prediction());
  NoteAnswers(predictions, arguments.json, input);
  std::vector<v1::LocalizeResponse> by_label;
  if (!arguments.report.empty()) {
    MILSERVE_ASSIGN_OR_RETURN(by_label, LocalizeEachLabel(client, input, options));
  }
  MILSERVE_RETURN_IF_ERROR(WriteLocalizationFiles(input, answer, by_label, slides, arguments));
  for (int i = 0; as_table && i < answer.bags_size(); ++i) {
    PrintLocalization(data.bags[i], answer.bags(i), answer, top);
  }
  if (!arguments.json) return absl::OkStatus();
  PrintJson([&](JsonWriter& json) {
    WritePreamble(input, json);
    auto bag = data.bags.begin();
    json.Key("bags").Objects(answer.bags(), [&](const v1::BagLocalization& one) {
      WriteLocalization(*bag++, one, answer, top, json);
    });
  });
  return absl::OkStatus();
}

}  // namespace milserve::client
