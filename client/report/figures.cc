#include "client/report/figures.h"

#include <array>
#include <span>

namespace milserve::client {
namespace {

void WriteValues(const v1::Figures& figures, JsonWriter& json) {
  for (const auto& [key, figure] : DefinedFigures(figures)) json.Field(key, figure.value());
}

}  // namespace

std::vector<NamedFigure> DefinedFigures(const v1::Figures& figures) {
  const google::protobuf::Reflection& reflection = *v1::Figures::GetReflection();
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  reflection.ListFields(figures, &fields);
  std::vector<NamedFigure> named;
  named.reserve(fields.size());
  for (const auto* field : fields) {
    named.push_back({std::string(field->name()),
                     static_cast<const v1::Figure&>(reflection.GetMessage(figures, field))});
  }
  return named;
}

void WriteEvaluation(const v1::EvaluationReport& report, JsonWriter& json) {
  WriteValues(report.figures(), json);
  json.Field("fit_seconds", report.fit_seconds());
  json.Field("tested_bags", report.bags()).Field("tested_groups", report.groups());
  json.Key("intervals").Object([&] {
    for (const auto& [key, figure] : DefinedFigures(report.figures())) {
      if (figure.has_low()) json.Key(key).Values(std::array{figure.low(), figure.high()});
    }
  });
  json.Key("confusion").Array([&] {
    const size_t classes = report.classes_size();
    std::span<const uint64_t> counts(report.confusion().data(), report.confusion_size());
    for (; classes > 0 && counts.size() >= classes; counts = counts.subspan(classes)) {
      json.Values(counts.first(classes));
    }
  });
  json.Key("folds").Objects(report.folds(), [&](const v1::FoldReport& fold) {
    json.Field("repeat", fold.repeat()).Field("fold", fold.fold()).Field("bags", fold.bags());
    WriteValues(fold.figures(), json);
    json.Field("fit_seconds", fold.fit_seconds());
  });
}

}  // namespace milserve::client
