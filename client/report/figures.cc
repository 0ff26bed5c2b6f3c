#include "client/report/figures.h"

#include <algorithm>
#include <array>
#include <span>

#include "client/report/message_json.h"
#include "client/report/populations.h"
#include "core/figures/kinds.h"

namespace milserve::client {
namespace {

void WriteJudged(const v1::Figure& figure, JsonWriter& json) {
  json.Object([&] {
    json.Field("value", figure.value());
    if (figure.has_low()) json.Key("interval").Values(std::array{figure.low(), figure.high()});
    if (figure.has_p_value()) json.Field("p_value", figure.p_value());
  });
}

// Each adds to the open object, with `prefix` before each key.
void AddValues(const v1::Figures& figures, const std::string& prefix, JsonWriter& json) {
  for (const FigureKind& kind : FigureKinds()) {
    if (const v1::Figure* figure = kind.In(figures))
      json.Field(prefix + kind.key(), figure->value());
  }
}

void AddIntervals(const v1::Figures& figures, const std::string& prefix, JsonWriter& json) {
  for (const FigureKind& kind : FigureKinds()) {
    if (const v1::Figure* figure = kind.In(figures); figure != nullptr && figure->has_low())
      json.Key(prefix + kind.key()).Values(std::array{figure->low(), figure->high()});
  }
}

void WriteShortcuts(const v1::EvaluationReport& report, JsonWriter& json) {
  const auto write = [&](const char* key, decltype(AddValues) add) {
    json.Key(key).Object([&] {
      for (const v1::Shortcut& one : report.shortcuts()) {
        json.Key(one.name()).Object([&] {
          add(one.alone(), "", json);
          add(one.held_out(), "held_out_", json);
        });
      }
    });
  };
  write("shortcuts", AddValues);
  write("shortcut_intervals", AddIntervals);
  json.Key("confounded").Array([&] {
    for (const v1::Shortcut& one : report.shortcuts()) {
      if (one.confounded()) json.Value(one.name());
    }
  });
}

void WriteLearningCurve(const v1::EvaluationReport& report, JsonWriter& json) {
  json.Key("learning_curve").Objects(report.learning_curve(), [&](const v1::LearningPoint& point) {
    WriteFigures(point.figures(), json.Field("groups", point.groups()));
    WriteIntervals(point.figures(), json.Key("intervals"));
  });
  WriteDifferences(report.learning_gain(), json.Key("learning_gain"));
}

void WriteComparisons(const v1::EvaluationReport& report, JsonWriter& json) {
  const auto write = [&](const char* key, const v1::Figures& figures) {
    json.Key(key).Object([&] { WriteFigures(figures, json); });
  };
  if (report.has_pooled()) {
    write("pooled", report.pooled());
    WriteIntervals(report.pooled(), json.Key("pooled_intervals"));
    json.Field("pooled_note", kPooledNote);
  }
  if (report.has_baseline()) write("baseline", report.baseline());
  if (report.has_covariates_alone()) write("covariates_alone", report.covariates_alone());
  if (report.has_added_value()) WriteDifferences(report.added_value(), json.Key("added_value"));
  if (report.has_chance_p_value()) json.Field("chance_p_value", report.chance_p_value());
  WriteShortcuts(report, json);
  json.Key("verdicts").Values(report.verdicts());
}

void WriteDecisions(const v1::EvaluationReport& report, JsonWriter& json) {
  if (report.has_threshold()) json.Field("threshold", report.threshold());
  if (!report.threshold_method().empty()) json.Field("threshold_method", report.threshold_method());
  if (report.confusion().empty()) return;
  WriteMessages(report.answered(), json.Key("answered"));
  json.Key("confusion").Array([&] {
    const size_t classes = report.classes_size();
    std::span<const uint64_t> counts(report.confusion().data(), report.confusion_size());
    for (; classes > 0 && counts.size() >= classes; counts = counts.subspan(classes)) {
      json.Values(counts.first(classes));
    }
  });
}

void WriteTargets(const v1::EvaluationReport& report, JsonWriter& json) {
  json.Key("targets").Object([&] {
    for (const v1::TargetReport& target : report.targets()) {
      json.Key(target.name()).Object([&] {
        WriteFigures(target.figures(), json);
        json.Field("bags", target.bags()).Field("positives", target.positives());
        json.Field("threshold", target.threshold());
      });
    }
  });
  json.Key("target_intervals").Object([&] {
    for (const auto& one : report.targets()) WriteIntervals(one.figures(), json.Key(one.name()));
  });
}

void WriteSurvival(const v1::EvaluationReport& report, JsonWriter& json) {
  json.Field("tested_events", report.events());
  WriteMessages(report.risk_groups(), json.Key("risk_groups"));
  if (!report.brier_span().empty()) json.Key("brier_span").Values(report.brier_span());
  json.Key("hazard_ratios").Object([&] {
    for (const v1::HazardRatio& term : report.hazard_ratios())
      WriteJudged(term.ratio(), json.Key(term.name()));
  });
  json.Key("hazard_ratio_contrasts").Object([&] {
    for (const v1::HazardRatio& term : report.hazard_ratios())
      json.Field(term.name(), term.contrast());
  });
  if (!report.has_log_rank_p()) return;
  if (report.has_covariates_alone()) json.Field("log_rank_note", kLogRankNote);
  json.Field("log_rank_statistic", report.log_rank_statistic());
  json.Field("log_rank_p", report.log_rank_p());
}

void WriteSubgroups(const v1::EvaluationReport& report, JsonWriter& json) {
  const auto write_each = [&](const char* key, absl::FunctionRef<void(const v1::Subgroup&)> write) {
    json.Key(key).Object([&] {
      for (const v1::Subgroup& subgroup : report.subgroups()) {
        json.Key(subgroup.value());
        write(subgroup);
      }
    });
  };
  json.Field("by", report.subgroup_column());
  write_each("subgroups", [&](const v1::Subgroup& subgroup) {
    json.Object([&] {
      WriteFigures(subgroup.figures(), json);
      json.Field("bags", subgroup.bags()).Field("groups", subgroup.groups());
      if (TaskOf(report).timed()) json.Field("events", subgroup.events());
    });
  });
  write_each("subgroup_intervals",
             [&](const v1::Subgroup& one) { WriteIntervals(one.figures(), json); });
  if (report.classes().empty()) return;
  write_each("subgroup_classes", [&](const v1::Subgroup& subgroup) {
    json.Object([&] {
      for (int i = 0; i < std::min(report.classes_size(), subgroup.class_bags_size()); ++i) {
        json.Field(report.classes(i), subgroup.class_bags(i));
      }
    });
  });
}

void WriteFindings(const v1::EvaluationReport& report, JsonWriter& json) {
  if (report.has_feature_findings())
    WriteMessage(report.feature_findings(), json.Key("feature_findings"));
  if (!report.type_contrasts().empty())
    WriteMessages(report.type_contrasts(), json.Key("type_contrasts"));
  if (report.has_population_search()) WritePopulations(report.population_search(), json);
  if (report.has_heat_maps()) WriteMessage(report.heat_maps(), json.Key("heat_maps"));
}

}  // namespace

void WriteFigures(const v1::Figures& figures, JsonWriter& json) { AddValues(figures, "", json); }

void WriteIntervals(const v1::Figures& figures, JsonWriter& json) {
  json.Object([&] { AddIntervals(figures, "", json); });
}

void WriteDifferences(const v1::Figures& differences, JsonWriter& json) {
  json.Object([&] {
    for (const FigureKind& kind : FigureKinds()) {
      if (const v1::Figure* figure = kind.In(differences))
        WriteJudged(*figure, json.Key(kind.key()));
    }
  });
}

void WriteProvenance(const v1::Provenance& provenance, JsonWriter& json) {
  json.Object([&] {
    WriteFields(provenance.origin(), json);
    WriteFields(provenance, json, /*left_out=*/{"origin", "folds"});
    json.Field("seed", provenance.settings().seed());
    if (!provenance.folds().empty()) json.Field("folds", provenance.folds());
  });
}

void WriteEvaluation(const v1::EvaluationReport& report, JsonWriter& json) {
  WriteFigures(report.figures(), json);
  json.Field("fit_seconds", report.fit_seconds());
  json.Field("tested_bags", report.bags()).Field("tested_groups", report.groups());
  WriteIntervals(report.figures(), json.Key("intervals"));
  WriteComparisons(report, json);
  WriteDecisions(report, json);
  if (!report.targets().empty()) WriteTargets(report, json);
  if (TaskOf(report).timed()) WriteSurvival(report, json);
  if (!report.subgroup_column().empty()) WriteSubgroups(report, json);
  if (!report.learning_curve().empty()) WriteLearningCurve(report, json);
  WriteFindings(report, json);
  if (!report.methods().empty()) json.Field("methods", report.methods());
  json.Key("folds").Objects(report.folds(), [&](const v1::FoldReport& fold) {
    json.Field("repeat", fold.repeat()).Field("fold", fold.fold()).Field("bags", fold.bags());
    WriteFigures(fold.figures(), json);
    json.Field("fit_seconds", fold.fit_seconds());
  });
}

}  // namespace milserve::client
