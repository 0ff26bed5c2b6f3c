#include "client/cli/commands/commands.h"
#include "client/cli/print/console.h"
#include "client/cli/print/document.h"
#include "client/report/figures.h"
#include "core/base/status.h"
#include "core/wording/describe.h"
#include "core/wording/names.h"

namespace milserve::client {
namespace {

void WriteComparison(const v1::Comparison& comparison, const Arguments& arguments,
                     JsonWriter& json) {
  const auto write_side = [&](const std::string& id, const v1::Figures& figures,
                              const v1::Provenance* provenance) {
    json.Object([&] {
      WriteFigures(figures, json.Field("id", id));
      if (provenance != nullptr) WriteProvenance(*provenance, json.Key("provenance"));
    });
  };
  json.Field("task", TaskName(comparison.outcome().task()));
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

}  // namespace

absl::Status Compare(const Client& client, const Arguments& arguments) {
  MILSERVE_ASSIGN_OR_RETURN(const v1::Comparison comparison,
                            client.CompareJobs(arguments.name, arguments.second_name));
  if (arguments.json) {
    PrintJson([&](JsonWriter& json) { WriteComparison(comparison, arguments, json); });
  } else {
    PrintDocument(DescribeComparison(comparison, arguments.name, arguments.second_name,
                                     Lettering::kLowerCase),
                  true);
  }
  Warn(comparison.warnings());
  return absl::OkStatus();
}

}  // namespace milserve::client
