#include <array>

#include "absl/strings/str_format.h"
#include "client/cli/commands/commands.h"
#include "client/cli/print/console.h"
#include "client/cli/print/evaluation_output.h"
#include "client/cli/print/evidence_output.h"
#include "client/cpp/client.h"
#include "client/cpp/text.h"
#include "client/report/answers.h"
#include "core/base/status.h"

namespace milserve::client {
namespace {

void WriteDifferences(const v1::Figures& differences, JsonWriter& json) {
  json.Object([&] {
    for (const NamedFigure& one : DefinedFigures(differences)) {
      const v1::Figure& figure = one.figure;
      json.Key(one.key).Object([&] {
        json.Field("value", figure.value());
        if (figure.has_low()) json.Key("interval").Values(std::array{figure.low(), figure.high()});
        if (figure.has_p_value()) json.Field("p_value", figure.p_value());
      });
    }
  });
}

void WriteComparison(const v1::Comparison& comparison, const Arguments& arguments,
                     JsonWriter& json) {
  const auto write_side = [&](const std::string& id, const v1::Figures& figures,
                              const v1::Provenance* provenance) {
    json.Object([&] {
      WriteFigures(figures, json.Field("id", id));
      if (provenance != nullptr) WriteProvenance(*provenance, json.Key("provenance"));
    });
  };
  json.Field("task", TaskText(comparison.outcome().task()));
  WriteDifferences(comparison.differences(), json.Key("differences"));
  WriteDifferences(comparison.pooled_differences(), json.Key("pooled_differences"));
  json.Key("first");
  write_side(arguments.name, comparison.first(),
             comparison.has_first_provenance() ? &comparison.first_provenance() : nullptr);
  json.Key("second");
  write_side(arguments.second_name, comparison.second(),
             comparison.has_second_provenance() ? &comparison.second_provenance() : nullptr);
  json.Field("bags", comparison.bags()).Field("groups", comparison.groups());
  json.Field("verdict", comparison.verdict()).Key("warnings").Values(comparison.warnings());
}

std::string SideText(const std::string& id, bool is_known, const v1::Provenance& provenance) {
  if (!is_known) return id;
  return absl::StrCat(id, ": ", SettingsText(provenance.settings()),
                      provenance.encoder().empty() ? "" : ", encoder ", provenance.encoder());
}

void PrintComparison(const v1::Comparison& comparison, const Arguments& arguments) {
  PrintTable({{"first", SideText(arguments.name, comparison.has_first_provenance(),
                                 comparison.first_provenance())},
              {"second", SideText(arguments.second_name, comparison.has_second_provenance(),
                                  comparison.second_provenance())},
              {"paired", absl::StrCat(Count(comparison.bags(), "bag"), " of ",
                                      Count(comparison.groups(), "group"))}});
  std::vector<Row> rows = {{}, {"figure", "first", "second", "difference", "95% interval", "p"}};
  for (const NamedFigure& one : DefinedFigures(comparison.differences())) {
    rows.push_back({one.name, ValueText(comparison.first(), one.key),
                    ValueText(comparison.second(), one.key), FigureText(one, one.figure.value()),
                    IntervalText(one),
                    one.figure.has_p_value() ? absl::StrFormat("%.2g", one.figure.p_value()) : ""});
  }
  rows.emplace_back();
  PrintTable(rows);
  Print(comparison.verdict());
}

}  // namespace

absl::Status Compare(const Arguments& arguments) {
  MILSERVE_ASSIGN_OR_RETURN(const Client client, Client::Connect(arguments.connect));
  MILSERVE_ASSIGN_OR_RETURN(const v1::Comparison comparison,
                            client.CompareJobs(arguments.name, arguments.second_name));
  if (arguments.json) {
    PrintJson([&](JsonWriter& json) { WriteComparison(comparison, arguments, json); });
  } else {
    PrintComparison(comparison, arguments);
  }
  Warn(comparison.warnings());
  return absl::OkStatus();
}

}  // namespace milserve::client
