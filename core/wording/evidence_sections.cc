#include <array>

#include "absl/strings/str_format.h"
#include "absl/time/time.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/wording/names.h"
#include "core/wording/sections.h"

namespace milserve::wording {
namespace {

constexpr int kBriefFindings = 5;

std::string Deviations(double number) { return absl::StrFormat("%+.1f", number); }

// A direction is shown only where the interval has one.
v1::Chart::Tone ToneOf(std::span<const double> ends) {
  if (ends.size() != 2 || (ends[0] <= 0 && ends[1] >= 0)) return v1::Chart::TONE_FAINT;
  return ends[0] > 0 ? v1::Chart::TONE_OPPOSITE : v1::Chart::TONE_PLAIN;
}

void AddDirectionKeys(v1::Chart& chart, const std::string& higher, const std::string& lower) {
  chart.set_reference(0);
  AddKey(chart, higher, v1::Chart::TONE_OPPOSITE);
  AddKey(chart, lower);
  AddKey(chart, "unclear: the 95% interval includes 0", v1::Chart::TONE_FAINT);
}

void AddContrast(const Writer& out, const v1::TypeContrast& contrast, absl::string_view unit) {
  const std::string& column = contrast.column();
  v1::Chart& chart = out.AddChart("type-chart", "Difference by " + column, column,
                                  absl::StrCat("Difference in contribution (", unit, ")"));
  AddDirectionKeys(chart, "adds more in " + contrast.first(), "adds more in " + contrast.second());
  Writer::Table table = out.AddTable(kEverywhere, "types", "Each " + column, kBriefFindings);
  for (const v1::TypeEffect& type : contrast.types()) {
    const std::array ends = {type.low(), type.high()};
    AddItem(chart, type.name(), type.difference(), ends, Measured, ToneOf(ends));
    table.Row().AddAsNamed(column, {type.name()}).Add("instances", Whole(type.instances()));
    table.Add("difference", Number(type.difference(), Measured))
        .Add("95% interval", Range(ends, Measured));
    table.Add("share of all differences", Number(type.share(), Percent));
    table.Add("instances in " + contrast.first(), Number(type.first_abundance(), Percent));
    table.Add("instances in " + contrast.second(), Number(type.second_abundance(), Percent));
  }
  out.Add(kDetails).set_note(absl::StrCat(
      "The difference is what a type's instances add to the score of ", contrast.target(),
      ", as the mean over ", Count(contrast.first_bags(), "held-out bag"), " of ", contrast.first(),
      ", less the mean over ", Count(contrast.second_bags(), "bag"), " of ", contrast.second(),
      ". A type that adds as much to both is near 0, however common it is."));
}

}  // namespace

void AddFeatures(const Writer& out, const v1::FeatureFindings& findings, v1::Task task,
                 const char* sample) {
  if (findings.features().empty()) return;
  const Writer section = out.Section("Which features matter");
  v1::Chart& importance =
      section.AddChart("importance", "Importance", "Feature",
                       absl::StrCat("Change in the score (", TaskOf(task).score_unit, ")"));
  importance.set_reach(0);
  AddKey(importance, "mean change, with its 95% interval");
  v1::Chart& profile = section.AddChart("top-instances", "How the top instances differ", "Feature",
                                        "Top less rest (standard deviations)");
  AddDirectionKeys(profile, "higher in the top instances", "lower in them");
  Writer::Table table = section.AddTable(kEverywhere, "features", "Features", kBriefFindings);
  for (const v1::FeatureFinding& one : findings.features()) {
    const std::span ends = SpanOf(one.difference_interval());
    AddItem(importance, one.name(), one.importance(), SpanOf(one.importance_interval()), Measured);
    AddItem(profile, one.name(), one.difference(), ends, Deviations, ToneOf(ends));
    Cell difference = Number(one.difference(), Deviations);
    if (!ends.empty() && ToneOf(ends) == v1::Chart::TONE_FAINT) difference.text = "unclear";
    table.Row().Add("feature", {one.name()}).Add("importance", Number(one.importance(), Measured));
    table.Add("95% interval", Range(SpanOf(one.importance_interval()), Measured));
    table.Add("mean of the top", Number(one.top_mean(), Measured));
    table.Add("mean of the rest", Number(one.rest_mean(), Measured));
    table.Add("difference in SD", difference).Add("its 95% interval", Range(ends, Deviations));
  }
  section.Add(kDetails).set_note(
      absl::StrCat("From ", Count(findings.bags(), absl::StrCat(sample, " bag")),
                   ". Importance is how far a bag's score moves when the feature takes the values "
                   "of other instances. The top "
                   "instances are the best-scored 5%",
                   findings.class_name().empty() ? "" : " for ", findings.class_name(),
                   ". This is what the model uses, which need not be what causes the outcome."));
}

void AddTypes(const Writer& out, const v1::EvaluationReport& report) {
  if (report.type_contrasts().empty()) return;
  const Writer section =
      out.Section("Which " + report.type_contrasts(0).column() + " carries the difference");
  v1::Choice& choice = section.AddChoice(report.type_contrasts_size() > 1 ? kDetails : kEverywhere,
                                         "type-target", "For");
  for (const v1::TypeContrast& contrast : report.type_contrasts())
    AddContrast(section.Option(choice, contrast.target()), contrast, TaskOf(report).score_unit);
}

void AddProvenance(const Writer& out, v1::Reach reach, const v1::Provenance& provenance,
                   Writer::Facts first) {
  const v1::Origin& origin = provenance.origin();
  const bool has_settings = provenance.has_settings();
  first.insert(first.end(),
               {{"outcome column", FirstFew(origin.outcome_columns())},
                {"grouped by", origin.group_column().empty() && provenance.grouped()
                                   ? "the groups that were given"
                                   : origin.group_column()},
                {"bags joined by", provenance.bag_by()},
                {"encoder", provenance.encoder()},
                {"data set", provenance.data_digest()},
                {"marks", provenance.marks_digest()},
                {"folds", provenance.folds()},
                {"settings", has_settings ? SettingsText(provenance.settings()) : ""},
                {"seed", has_settings ? absl::StrCat(provenance.settings().seed()) : ""},
                {"release", provenance.release()}});
  out.Section("Where it came from").AddFacts(reach, "provenance", first);
}

void AddOutcomeFacts(const v1::Outcome& outcome, size_t events, Writer::Facts& facts) {
  facts.emplace_back("task", TaskName(outcome.task()));
  if (TaskOf(outcome).number() || TaskOf(outcome).timed())
    facts.emplace_back("outcome", FirstFew(outcome.names()));
  if (TaskOf(outcome).timed()) facts.emplace_back("events", EventsText(outcome, events));
}

std::string DateText(const google::protobuf::Timestamp& time) {
  if (time.seconds() == 0) return "";
  return absl::FormatTime("%Y-%m-%d %H:%M UTC", absl::FromUnixSeconds(time.seconds()),
                          absl::UTCTimeZone());
}

std::string ThresholdText(double probability, const std::string& method) {
  return absl::StrCat(Fixed(probability), method.empty() ? "" : ": ", method);
}

}  // namespace milserve::wording
