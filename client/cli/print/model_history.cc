#include "client/cli/print/model_history.h"

#include <ranges>

#include "client/cli/print/console.h"
#include "client/report/figures.h"
#include "client/report/message_json.h"
#include "core/figures/kinds.h"

namespace milserve::client {
namespace {

// JSON has the rest.
constexpr int kMostHistoryRows = 10;

std::string CauseText(const v1::ServingChange& change) {
  std::string text = EnumText(*v1::ServingCause_descriptor(), change.cause());
  if (change.cause() == v1::SERVING_CAUSE_UNSPECIFIED) text = "not recorded";
  if (change.cause() == v1::SERVING_CAUSE_DELETED) text = "the one before was deleted";
  return change.rolled_back() ? text + "; later rolled back" : text;
}

std::string MainFigureText(const v1::Figures& figures) {
  for (int task = 0; task < v1::Task_ARRAYSIZE; ++task) {
    const FigureKind& main = TaskOf(static_cast<v1::Task>(task)).main();
    if (const v1::Figure* figure = main.In(figures))
      return absl::StrCat(main.title, " ", main.FullText(*figure));
  }
  return "";
}

}  // namespace

void PrintHistory(const v1::GetModelHistoryResponse& history) {
  std::vector<Row> rows = {{}, {"served from", "version", "why"}};
  for (const v1::ServingChange& change : history.changes() | std::views::take(kMostHistoryRows)) {
    rows.push_back({TimeText(change.time().seconds()),
                    change.version() > 0 ? absl::StrCat(change.version()) : "none",
                    CauseText(change)});
  }
  if (!history.changes().empty()) PrintTable(rows);
  rows = {{}, {"evaluated", "version", "job", "how", "bags", "result"}};
  for (const v1::VersionEvaluation& one :
       history.evaluations() | std::views::take(kMostHistoryRows)) {
    rows.push_back({TimeText(one.end_time().seconds()), absl::StrCat(one.version()), one.job_id(),
                    one.cross_validated() ? "cross-validated" : "on new bags",
                    absl::StrCat(one.bags()), MainFigureText(one.figures())});
  }
  if (!history.evaluations().empty()) PrintTable(rows);
}

void WriteHistory(const v1::GetModelHistoryResponse& history, JsonWriter& json) {
  WriteMessages(history.changes(), json.Key("history"));
  json.Key("evaluations").Objects(history.evaluations(), [&](const v1::VersionEvaluation& one) {
    WriteFields(one, json, /*left_out=*/{"figures"});
    WriteFigures(one.figures(), json);
    WriteIntervals(one.figures(), json.Key("intervals"));
  });
}

}  // namespace milserve::client
