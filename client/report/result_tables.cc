#include "client/report/result_tables.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/report/answers.h"
#include "client/report/csv_writer.h"
#include "client/report/instance_details.h"
#include "client/report/json_writer.h"

namespace milserve::client {
namespace {

using Row = std::vector<std::string>;

// Writes rows that name their own cells, under the names of the first.
class NamedRows {
 public:
  explicit NamedRows(std::ostream& out) : out_(out) {}

  void Add(const std::string& column, std::string text) {
    if (first_) header_.push_back(column);
    row_.push_back(std::move(text));
  }
  // Blank for NaN.
  void Add(const std::string& column, double number) {
    Add(column, std::isnan(number) ? "" : ExactText(number));
  }
  // One cell for each name.
  template <typename Numbers>
  void AddEach(const char* prefix, const Classes& names, const Numbers& numbers) {
    for (int i = 0; i < names.size(); ++i) Add(prefix + names[i], At(numbers, i));
  }
  // Blanks the cells so far, but for the first.
  void BlankAnswer() { std::fill(row_.begin() + 1, row_.end(), ""); }
  void EndRow() {
    if (std::exchange(first_, false)) WriteCsvRow(header_, out_);
    WriteCsvRow(std::exchange(row_, {}), out_);
  }

  template <typename Numbers>
  static double At(const Numbers& numbers, int i) {
    return i < numbers.size() ? static_cast<double>(numbers[i]) : NAN;
  }

 private:
  std::ostream& out_;
  bool first_ = true;
  Row header_;
  Row row_;
};

template <typename Prediction>
void AddEstimate(const Prediction& bag, NamedRows& rows) {
  rows.Add("value", bag.value());
  rows.Add("interval_low", NamedRows::At(bag.interval(), 0));
  rows.Add("interval_high", NamedRows::At(bag.interval(), 1));
}

template <typename Prediction>
void AddDoubts(const Prediction& bag, NamedRows& rows) {
  rows.Add("novelty", bag.has_novelty() ? bag.novelty() : NAN);
  rows.Add("status", bag.status());
}

// By the task, since there may be no answer to show the columns.
void AddAnswer(const v1::BagPrediction& bag, const v1::ClassifyResponse& answer, NamedRows& rows) {
  switch (TaskOf(answer.task()).form) {
    case TaskKind::kLabels:
      for (const std::string& name : answer.classes()) {
        rows.Add("predicted_" + name, std::ranges::count(bag.labels(), name));
      }
      break;
    case TaskKind::kNumber:
      AddEstimate(bag, rows);
      break;
    case TaskKind::kTime:
      rows.Add("risk", bag.risk());
      rows.Add("median_time", MedianTime(bag).value_or(NAN));
      for (const double time : Horizons(bag)) {
        rows.Add("survival_" + ExactText(time), SurvivalAt(bag, time));
      }
      break;
    default:
      rows.Add("label", bag.label());
  }
}

void AddHeldOut(const v1::HeldOutPrediction& bag, const v1::EvaluationReport& report,
                NamedRows& rows) {
  const Classes& classes = report.classes();
  const auto class_name = [&](size_t index) {
    return std::cmp_less(index, classes.size()) ? classes[index] : "";
  };
  if (bag.has_risk()) {
    rows.Add("time", NamedRows::At(bag.truth(), 0));
    rows.Add("event", NamedRows::At(bag.truth(), 1));
    rows.Add("risk", bag.risk());
    rows.Add("risk_group", bag.high_risk() ? "high" : "low");
    if (bag.has_bag_score()) rows.Add("bag_score", bag.bag_score());
  } else if (bag.has_value()) {
    rows.Add("label", NamedRows::At(bag.truth(), 0));
    AddEstimate(bag, rows);
  } else if (!bag.predicted_labels().empty()) {
    rows.AddEach("label_", classes, bag.truth());
    rows.AddEach("predicted_", classes, bag.predicted_labels());
  } else {
    rows.Add("label", class_name(bag.true_class()));
    rows.Add("predicted", class_name(bag.predicted_class()));
  }
}

// The columns that at least one bag fills.
struct OptionalColumns {
  OptionalColumns(const BagCollection& data, const v1::LocalizeResponse& answer)
      : type_key(TypeKey(data)) {
    for (const Bag& bag : data.bags) {
      const InstanceDetails details(bag, 0);
      id = id || details.id != nullptr;
      slide = slide || details.slide != nullptr;
      coords = coords || details.coords != nullptr;
    }
    for (const auto& bag : answer.bags()) {
      label = label || !bag.instances().labels().empty();
      flagged = flagged || !bag.instances().flagged().empty();
    }
  }

  void AddNames(Row& row) const {
    if (id) row.emplace_back("instance_id");
    if (slide) row.emplace_back("slide");
    if (coords) row.insert(row.end(), {"x", "y"});
    if (label) row.emplace_back("miles_label");
    if (flagged) row.emplace_back("flagged");
    if (!type_key.empty()) row.push_back(type_key);
  }

  void AddValues(const Bag& bag, const v1::InstanceEvidence& evidence, int rank, Row& row) const {
    const InstanceDetails details(bag, evidence.indexes(rank));
    if (id) row.push_back(details.id != nullptr ? *details.id : "");
    if (slide) row.push_back(details.slide != nullptr ? details.slide->id : bag.id);
    if (coords && details.coords != nullptr) {
      row.insert(row.end(), {ExactText(details.coords->x), ExactText(details.coords->y)});
    } else if (coords) {
      row.resize(row.size() + 2);
    }
    if (label) row.push_back(MilesLabelText(evidence, rank));
    if (flagged)
      row.push_back(evidence.flagged().empty() ? "" : std::to_string(evidence.flagged(rank)));
    if (!type_key.empty()) row.push_back(details.type != nullptr ? *details.type : "");
  }

  std::string type_key;
  bool id = false;
  bool slide = false;
  bool coords = false;
  bool label = false;
  bool flagged = false;
};

}  // namespace

void WritePredictionsCsv(const v1::ClassifyResponse& answer, bool with_errors, std::ostream& out) {
  NamedRows rows(out);
  const auto& bags = answer.predictions();
  // It shows which columns a bag without an answer lacks.
  const auto answered = std::ranges::find(bags, false, &v1::BagPrediction::has_error);
  for (const v1::BagPrediction& bag : bags) {
    const v1::BagPrediction& shape = bag.has_error() && answered != bags.end() ? *answered : bag;
    rows.Add("bag_id", bag.bag_id());
    AddAnswer(shape, answer, rows);
    rows.AddEach("probability_", answer.classes(), shape.probabilities());
    if (bag.has_error()) rows.BlankAnswer();
    rows.Add("warnings", absl::StrJoin(bag.warnings(), "; "));
    if (with_errors) rows.Add("error", bag.error().message());
    if (TaskOf(answer.task()).timed()) rows.Add("risk_group", bag.risk_group());
    if (shape.has_novelty()) AddDoubts(bag, rows);
    rows.EndRow();
  }
}

void WriteInstancesCsv(const BagCollection& data, const v1::LocalizeResponse& answer,
                       const Memberships& memberships, size_t top, std::ostream& out) {
  const OptionalColumns columns(data, answer);
  Row row = {"bag_id", "class", "index", "score", "contribution"};
  columns.AddNames(row);
  if (memberships.search != nullptr) row.emplace_back("populations");
  WriteCsvRow(row, out);
  for (int i = 0; i < answer.bags_size(); ++i) {
    const v1::InstanceEvidence& evidence = answer.bags(i).instances();
    for (size_t rank = 0; rank < std::min<size_t>(top, evidence.indexes_size()); ++rank) {
      row = {data.bags[i].id, answer.bags(i).class_name(), absl::StrCat(evidence.indexes(rank)),
             ExactText(evidence.scores(rank)), ExactText(evidence.contributions(rank))};
      columns.AddValues(data.bags[i], evidence, rank, row);
      if (memberships.search != nullptr)
        row.push_back(absl::StrJoin(memberships.Of(i, evidence.indexes(rank)), "; "));
      WriteCsvRow(row, out);
    }
  }
}

void WriteHeldOutCsv(const v1::EvaluationReport& report,
                     std::span<const v1::HeldOutPrediction> predictions, std::ostream& out) {
  NamedRows rows(out);
  for (const v1::HeldOutPrediction& bag : predictions) {
    rows.Add("bag_id", bag.bag_id());
    rows.Add("repeat", bag.repeat());
    rows.Add("fold", bag.fold());
    AddHeldOut(bag, report, rows);
    rows.AddEach("probability_", report.classes(), bag.probabilities());
    if (predictions.front().has_novelty()) AddDoubts(bag, rows);
    rows.EndRow();
  }
}

}  // namespace milserve::client
