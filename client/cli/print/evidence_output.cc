#include "client/cli/print/evidence_output.h"

#include <ranges>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "client/cli/flags/settings.h"
#include "client/cpp/text.h"

namespace milserve::client {
namespace {

// JSON and the report have the rest.
constexpr int kMostFindings = 10;

std::string Percent(double share) { return absl::StrFormat("%.0f%%", 100 * share); }

}  // namespace

std::string SettingsText(const v1::TrainingSettings& settings) {
  const std::vector<std::string> all = DescribeSettings(settings);
  return all.empty() ? "the defaults" : absl::StrJoin(all, " ");
}

void AddProvenanceRows(const v1::Provenance& provenance, std::vector<Row>& rows) {
  const auto add = [&](const char* name, const std::string& text) {
    if (!text.empty()) rows.push_back({name, text});
  };
  const v1::Origin& origin = provenance.origin();
  add("outcome column",
      List(std::vector(origin.outcome_columns().begin(), origin.outcome_columns().end())));
  add("grouped by", origin.group_column());
  add("bags joined by", provenance.bag_by());
  add("encoder", provenance.encoder());
  add("data set", provenance.data_digest());
  add("folds", provenance.folds());
  add("settings", SettingsText(provenance.settings()));
  add("seed", absl::StrCat(provenance.settings().seed()));
  add("release", provenance.release());
}

void PrintFeatureFindings(const v1::FeatureFindings& findings) {
  if (findings.features().empty()) return;
  std::vector<Row> rows = {
      {}, {"feature", "importance", "in top instances", "in the rest", "difference"}};
  for (const v1::FeatureFinding& one : findings.features() | std::views::take(kMostFindings)) {
    rows.push_back({one.name(), Measured(one.importance()), Measured(one.top_mean()),
                    Measured(one.rest_mean()), absl::StrFormat("%+.1f SD", one.difference())});
  }
  PrintTable(rows);
  Print(
      "Importance is how far a bag's score moves when the feature is shuffled. The top instances "
      "are the best-scored 5%.");
}

void PrintTypeContrast(const v1::TypeContrast& contrast) {
  if (contrast.types().empty()) return;
  std::vector<Row> rows = {{},
                           {contrast.column(), "difference", "95% interval", "share",
                            "of instances in " + contrast.first(), "in " + contrast.second()}};
  for (const v1::TypeEffect& one : contrast.types() | std::views::take(kMostFindings)) {
    rows.push_back({one.name(), Measured(one.difference()),
                    Measured(one.low()) + " to " + Measured(one.high()), Percent(one.share()),
                    Percent(one.first_abundance()), Percent(one.second_abundance())});
  }
  PrintTable(rows);
  Print(absl::StrCat("The difference is what a type adds to the score of ", contrast.target(),
                     " in a bag of ", contrast.first(), ", less what it adds in a bag of ",
                     contrast.second(), "."));
}

}  // namespace milserve::client
