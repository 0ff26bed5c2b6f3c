#include "absl/strings/str_format.h"
#include "client/cli/commands/commands.h"
#include "client/cli/commands/outputs.h"
#include "client/cli/print/answer_output.h"
#include "client/report/result_tables.h"
#include "core/base/status.h"

namespace milserve::client {
namespace {

struct TableCell {
  std::string column;
  std::string text;
};

// The columns are the same for all bags of an answer.
std::vector<TableCell> CellsOf(const v1::BagPrediction& bag, const v1::ClassifyResponse& answer) {
  const Classes& classes = answer.classes();
  std::vector<TableCell> cells;
  const auto add_answer = [&](const char* column) { cells.push_back({column, AnswerText(bag)}); };
  const auto add_probability = [&](int i) {
    cells.push_back({"P(" + classes[i] + ")", Fixed(bag.probabilities(i))});
  };
  if (bag.has_value()) {
    add_answer("value (90% interval)");
  } else if (bag.has_risk()) {
    add_answer("risk");
    cells.push_back({"risk group", bag.risk_group()});
    const std::optional<double> median = MedianTime(bag);
    cells.push_back({"median time", median ? Measured(*median) : "not reached"});
    for (const double time : Horizons(bag)) {
      cells.push_back({"no event by " + ExactText(time), Fixed(SurvivalAt(bag, time))});
    }
  } else if (bag.label().empty()) {
    for (int i = 0; i < classes.size(); ++i) add_probability(i);
    add_answer("labels");
  } else if (add_answer("label"); classes.size() == 2) {
    add_probability(1);
  } else {
    cells.push_back({"probability", Fixed(ProbabilityOf(bag.label(), bag, classes))});
  }
  if (bag.has_novelty()) {
    cells.push_back({"novelty", absl::StrFormat("%.2f", bag.novelty())});
    cells.push_back({"status", bag.status()});
  }
  return cells;
}

void PrintPredictions(const v1::ClassifyResponse& answer) {
  std::vector<Row> rows = {{"bag"}};
  for (const v1::BagPrediction& bag : answer.predictions()) {
    rows.push_back({bag.bag_id()});
    if (bag.has_error()) {
      rows.back().push_back(AnswerText(bag));
      continue;
    }
    rows.front().resize(1);
    for (const TableCell& cell : CellsOf(bag, answer)) {
      rows.front().push_back(cell.column);
      rows.back().push_back(cell.text);
    }
  }
  PrintTable(rows);
}

}  // namespace

absl::Status Predict(const Client& client, const Arguments& arguments) {
  MILSERVE_ASSIGN_OR_RETURN(
      ModelInput input, ReadForModel(client, arguments.name, ScoringOptions(arguments), arguments));
  MILSERVE_ASSIGN_OR_RETURN(
      const v1::ClassifyResponse answer,
      client.Predict(input.model, input.data, ProgressBar("Predicting").AsProgress()));
  std::vector<const v1::BagPrediction*> predictions;
  for (const v1::BagPrediction& bag : answer.predictions()) predictions.push_back(&bag);
  NoteAnswers(predictions, arguments.json, input);
  MILSERVE_RETURN_IF_ERROR(WriteOutput(arguments.output, [&](std::ostream& out) {
    WritePredictionsCsv(answer, arguments.read.keep_going, out);
  }));
  if (arguments.json) {
    PrintJson([&](JsonWriter& json) {
      WritePreamble(input, json);
      json.Key("predictions").Objects(answer.predictions(), [&](const v1::BagPrediction& bag) {
        WriteAnswer(bag, answer.classes(), json);
      });
    });
  } else if (arguments.output.empty()) {
    PrintPredictions(answer);
  }
  return CheckAllAnswered(predictions);
}

}  // namespace milserve::client
