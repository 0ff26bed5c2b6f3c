#include "client/report/figures.h"

#include <algorithm>
#include <array>
#include <span>

#include "absl/strings/str_replace.h"
#include "client/report/message_json.h"

namespace milserve::client {
namespace {

struct FigureName {
  absl::string_view key;
  const char* name;
  bool has_unit = false;
};

// Any other figure is called as its key, with spaces.
constexpr FigureName kFigureNames[] = {{"auc", "AUC"},
                                       {"brier_score", "Brier score"},
                                       {"top1_hit_rate", "top-1 hit rate"},
                                       {"false_flag_rate", "negative bags with a flag"},
                                       {"flag_hit_rate", "witness bags flagged on a witness"},
                                       {"macro_auc", "macro AUC"},
                                       {"spearman", "Spearman correlation"},
                                       {"pearson", "Pearson correlation"},
                                       {"r2", "R squared"},
                                       {"rmse", "root mean squared error", true},
                                       {"mae", "mean absolute error", true},
                                       {"interval_coverage", "share inside the 90% interval"},
                                       {"c_index", "concordance"},
                                       {"integrated_brier_score", "integrated Brier score"}};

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
  json.Key("verdicts").Values(report.verdicts());
}

void WriteDecisions(const v1::EvaluationReport& report, JsonWriter& json) {
  if (report.has_threshold()) json.Field("threshold", report.threshold());
  if (!report.threshold_method().empty()) json.Field("threshold_method", report.threshold_method());
  if (report.outcome().task() != v1::TASK_CLASSES) return;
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

void WriteRiskGroups(const v1::EvaluationReport& report, JsonWriter& json) {
  json.Field("tested_events", report.events());
  json.Key("risk_groups").Objects(report.risk_groups(), [&](const v1::RiskGroup& group) {
    WriteFields(group, json);
  });
  if (!report.has_log_rank_p()) return;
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
      if (report.outcome().task() == v1::TASK_SURVIVAL) json.Field("events", subgroup.events());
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
  if (report.has_feature_findings()) {
    json.Key("feature_findings").Object([&] { WriteFields(report.feature_findings(), json); });
  }
  if (!report.type_contrasts().empty()) {
    json.Key("type_contrasts").Objects(report.type_contrasts(), [&](const auto& one) {
      WriteFields(one, json);
    });
  }
  if (report.has_heat_maps())
    json.Key("heat_maps").Object([&] { WriteFields(report.heat_maps(), json); });
}

}  // namespace

std::vector<NamedFigure> DefinedFigures(const v1::Figures& figures) {
  const google::protobuf::Reflection& reflection = *v1::Figures::GetReflection();
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  reflection.ListFields(figures, &fields);
  std::vector<NamedFigure> named;
  named.reserve(fields.size());
  for (const auto* field : fields) {
    const std::string key(field->name());
    const auto* known = std::ranges::find(kFigureNames, key, &FigureName::key);
    const bool listed = known != std::end(kFigureNames);
    named.push_back({key, listed ? known->name : absl::StrReplaceAll(key, {{"_", " "}}),
                     listed && known->has_unit,
                     static_cast<const v1::Figure&>(reflection.GetMessage(figures, field))});
  }
  return named;
}

void WriteFigures(const v1::Figures& figures, JsonWriter& json) {
  for (const NamedFigure& one : DefinedFigures(figures)) json.Field(one.key, one.figure.value());
}

void WriteIntervals(const v1::Figures& figures, JsonWriter& json) {
  json.Object([&] {
    for (const NamedFigure& one : DefinedFigures(figures)) {
      if (!one.figure.has_low()) continue;
      json.Key(one.key).Values(std::array{one.figure.low(), one.figure.high()});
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
  if (report.outcome().task() == v1::TASK_MULTILABEL) WriteTargets(report, json);
  if (report.outcome().task() == v1::TASK_SURVIVAL) WriteRiskGroups(report, json);
  if (!report.subgroup_column().empty()) WriteSubgroups(report, json);
  WriteFindings(report, json);
  json.Key("folds").Objects(report.folds(), [&](const v1::FoldReport& fold) {
    json.Field("repeat", fold.repeat()).Field("fold", fold.fold()).Field("bags", fold.bags());
    WriteFigures(fold.figures(), json);
    json.Field("fit_seconds", fold.fit_seconds());
  });
}

}  // namespace milserve::client
