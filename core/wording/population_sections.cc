#include <algorithm>
#include <cmath>

#include "absl/strings/str_join.h"
#include "core/base/numbers.h"
#include "core/base/statistics.h"
#include "core/wording/sections.h"

namespace milserve::wording {
namespace {

std::string DirectionText(const v1::Population& one, v1::Task task) {
  return absl::StrCat(one.direction(), " ", TaskOf(task).high_outcome, one.target());
}

std::string GateText(const v1::Population& one) {
  return absl::StrJoin(one.gate(), ", ", [](std::string* out, const v1::GateCut& cut) {
    absl::StrAppend(out, cut.feature(), cut.above() ? " > " : " <= ", Measured(cut.threshold()));
  });
}

std::string SmallPercent(double share) { return Rounded(std::round(1e4 * share) / 100) + "%"; }

void AddFound(const Writer& out, const v1::PopulationSearch& search, v1::Task task) {
  Writer::Table found = out.AddTable(kEverywhere, "populations", "Populations");
  Writer::Table gates = out.AddTable(kEverywhere, "gates", "Gates that select them");
  Writer::Table typical = out.AddTable(kDetails, "typical", "Typical instances");
  const auto place = [](std::string* text, const v1::InstancePlace& one) {
    absl::StrAppend(text, one.bag_id(), " ", one.index());
  };
  for (const v1::Population& one : search.populations()) {
    const Cell name{one.is_type() ? "type " + one.name() : one.name()};
    found.Row().Add("population", name).Add("direction", {DirectionText(one, task)});
    found.Add("mean share", Number(MeanOf(SpanOf(one.shares())), SmallPercent));
    found.Add("adjusted p", Number(one.p_value(), PValue));
    found.Add("share of the answer",
              one.has_carried() ? Number(one.carried(), Percent) : Cell{"", 1});
    gates.Row().Add("population", name).Add("gate", {GateText(one)});
    gates.Add("precision", Number(one.gate_precision(), Percent));
    gates.Add("recall", Number(one.gate_recall(), Percent));
    typical.Row()
        .Add("population", name)
        .Add("bag and index", {absl::StrJoin(one.typical(), ", ", place)});
  }
  out.Add(kPages).set_drawing("populations");
  out.Add(kDetails).set_note(absl::StrCat(
      "The p-values are over groups of bags, beyond any covariates, and allow for all ",
      search.candidates(), " groups of instances that were tried. The share of the answer is that ",
      "of the held-out scores' variance which the population's instances make. Thresholds and ",
      "profiles are in the unit that the transform gives, if there is one."));
}

}  // namespace

void AddPopulations(const Writer& out, const v1::EvaluationReport& report) {
  if (!report.has_population_search()) return;
  const v1::PopulationSearch& search = report.population_search();
  const v1::Task task = report.outcome().task();
  const Writer section = out.Section("Populations");
  if (!search.populations().empty()) {
    AddFound(section, search, task);
  } else {
    section.Add(kEverywhere, "populations")
        .set_paragraph(search.has_least_p_value()
                           ? absl::StrCat("No population was shown to go with the outcome. Of ",
                                          search.candidates(),
                                          " that were tried, the clearest has ",
                                          "an adjusted p of ", PValue(search.least_p_value()), ".")
                           : "There are too few groups of bags to test populations.");
  }
  if (search.types().empty()) return;
  Writer::Table types = section.AddTable(kDetails, "type-shares", "The shares of the given types");
  for (const v1::Population& one : search.types()) {
    types.Row().Add("type", {one.name()}).Add("direction", {DirectionText(one, task)});
    types.Add("correlation", Number(one.correlation()))
        .Add("adjusted p", Number(one.p_value(), PValue));
  }
}

}  // namespace milserve::wording
