#include <algorithm>
#include <map>

#include "client/cli/commands/commands.h"
#include "client/cli/commands/inputs.h"
#include "client/cli/commands/outputs.h"
#include "client/cli/print/answer_output.h"
#include "client/cli/print/console.h"
#include "client/cli/print/instance_output.h"
#include "client/readers/read_bags.h"
#include "client/report/instance_details.h"
#include "client/report/pages.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace milserve::client {
namespace {

std::string Headline(const v1::BagLocalization& answer, const v1::LocalizeResponse& all) {
  const std::string text = AnswerText(answer.prediction());
  const std::string& target = answer.class_name();
  if (answer.prediction().has_value()) return absl::StrCat(target, " ", text);
  if (answer.prediction().has_risk()) return "risk " + text;
  return absl::StrCat(text, ", P(", target,
                      ") = ", Fixed(ProbabilityOf(target, answer.prediction(), all.classes())));
}

// For a report, an answer for each of several labels or of a few classes. None if one is asked for,
// or the report would be too large.
absl::StatusOr<std::vector<v1::LocalizeResponse>> LocalizeEachLabel(const Client& client,
                                                                    ModelInput& input,
                                                                    v1::LocalizeOptions options) {
  const Classes& labels = input.found.signature().classes();
  const bool exclusive = TaskOf(input.found.signature()).one_class();
  // Each costs a pass over the bags. Two classes have one map.
  const auto [least, most] = exclusive ? std::pair(3, 8) : std::pair(2, 32);
  std::vector<v1::LocalizeResponse> answers;
  if (labels.size() < least || !options.class_name().empty()) return answers;
  if (labels.size() > most || !CheckPageSize(input.data, labels.size()).ok()) {
    if (!exclusive) {
      input.data.warnings.emplace_back(
          "a map for each label would make the report too large, so it shows each bag's most "
          "probable label; choose another with --target");
    }
    return answers;
  }
  ProgressBar bar(exclusive ? "Localizing each class" : "Localizing each label");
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

void PresentLocalization(const ModelInput& input, const v1::LocalizeResponse& answer,
                         const Arguments& arguments) {
  const size_t top = InstancesToGive(arguments);
  const BagCollection& data = input.data;
  for (size_t i = 0; PrintsInstances(arguments) && i < data.bags.size(); ++i) {
    const v1::BagLocalization& bag = answer.bags(i);
    if (bag.prediction().has_error()) {
      Print(absl::StrCat(data.bags[i].id, ": ", AnswerText(bag.prediction())));
    } else {
      PrintEvidence({data, answer, i, {}}, Headline(bag, answer), top);
    }
  }
  if (!arguments.json) return;
  PrintJson([&](JsonWriter& json) {
    WritePreamble(input, json);
    if (!data.roles.instance_type.empty()) json.Field("instance_type", TypeKey(data));
    json.Key("bags").Objects(data.bags, [&](const Bag& bag) {
      const size_t i = &bag - data.bags.data();
      const v1::BagPrediction& prediction = answer.bags(i).prediction();
      WriteAnswer(prediction, answer.classes(), json);
      if (!prediction.has_error()) WriteEvidence({data, answer, i, {}}, top, json);
    });
  });
}

}  // namespace

absl::Status Localize(const Client& client, const Arguments& arguments) {
  ReadOptions reading = ScoringOptions(arguments);
  reading.keep_coords = true;
  MILSERVE_ASSIGN_OR_RETURN(ModelInput input,
                            ReadForModel(client, arguments.name, reading, arguments));
  BagCollection& data = input.data;
  MILSERVE_ASSIGN_OR_RETURN(std::vector<SlideExport> slides, PlanSlideFiles(data, arguments));
  if (!arguments.report.empty()) MILSERVE_RETURN_IF_ERROR(CheckPageSize(data));
  MILSERVE_ASSIGN_OR_RETURN(
      const Thumbnails thumbnails,
      ReadThumbnails({arguments.thumbnails, arguments.thumbnail_downsample}, data, data.warnings));

  v1::LocalizeOptions options;
  options.set_class_name(arguments.target);
  options.set_top_matches(arguments.matches);
  // A heat map needs every instance.
  if (const size_t top = InstancesToGive(arguments);
      top != kAllInstances && arguments.report.empty()) {
    options.set_top(top);
  }
  MILSERVE_ASSIGN_OR_RETURN(
      const v1::LocalizeResponse answer,
      client.Localize(input.model, data, options, ProgressBar("Localizing").AsProgress()));
  std::vector<v1::LocalizeResponse> by_label;
  if (!arguments.report.empty()) {
    MILSERVE_ASSIGN_OR_RETURN(by_label, LocalizeEachLabel(client, input, options));
  }
  std::vector<const v1::BagPrediction*> predictions;
  for (const v1::BagLocalization& bag : answer.bags()) predictions.push_back(&bag.prediction());
  NoteAnswers(predictions, arguments.json, input);

  std::erase_if(slides, [&](const SlideExport& one) { return predictions[one.bag]->has_error(); });
  std::map<std::string, ColourScale> scales;
  const auto scale_of = [&](const SlideExport& slide) {
    const std::string& target = answer.bags(slide.bag).class_name();
    if (!scales.contains(target))
      scales.emplace(target, ColourScale::OfScores(input.found, {&answer, 1}, target));
    return scales.at(target);
  };
  absl::Status written = WriteInstanceFiles(data, answer, slides, scale_of, arguments);
  written.Update(WriteOutput(arguments.report, [&](std::ostream& out) {
    WriteLocalizationPage({.model = input.found,
                           .source = DescribePaths(arguments.data),
                           .data = data,
                           .answers = by_label.empty() ? std::span(&answer, 1) : by_label,
                           .tile_size = arguments.tile_size,
                           .thumbnails = thumbnails},
                          out);
  }));
  MILSERVE_RETURN_IF_ERROR(written);
  PresentLocalization(input, answer, arguments);
  return CheckAllAnswered(predictions);
}

}  // namespace milserve::client
