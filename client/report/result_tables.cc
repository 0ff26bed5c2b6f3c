#include "client/report/result_tables.h"

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/report/csv_writer.h"
#include "client/report/instance_details.h"
#include "client/report/json_writer.h"

namespace milserve::client {
namespace {

using Row = std::vector<std::string>;

Row WithClassColumns(Row row, const google::protobuf::RepeatedPtrField<std::string>& classes) {
  for (const std::string& name : classes) row.push_back("probability_" + name);
  return row;
}

Row WithProbabilities(Row row, const google::protobuf::RepeatedField<double>& probabilities) {
  for (const double probability : probabilities) row.push_back(ExactText(probability));
  return row;
}

// The columns that at least one bag fills.
struct OptionalColumns {
  OptionalColumns(const BagCollection& data, const v1::LocalizeResponse& answer) {
    for (const Bag& bag : data.bags) {
      const InstanceDetails details(bag, 0);
      id = id || details.id != nullptr;
      slide = slide || details.slide != nullptr;
      coords = coords || details.coords != nullptr;
    }
    for (const auto& bag : answer.bags()) label = label || !bag.instances().labels().empty();
  }

  void AddNames(Row& row) const {
    if (id) row.emplace_back("instance_id");
    if (slide) row.emplace_back("slide");
    if (coords) row.insert(row.end(), {"x", "y"});
    if (label) row.emplace_back("miles_label");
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
  }

  bool id = false;
  bool slide = false;
  bool coords = false;
  bool label = false;
};

}  // namespace

void WritePredictionsCsv(const v1::ClassifyResponse& answer, std::ostream& out) {
  Row header = WithClassColumns({"bag_id", "label"}, answer.classes());
  header.emplace_back("warnings");
  WriteCsvRow(header, out);
  for (const v1::BagPrediction& bag : answer.predictions()) {
    Row row = WithProbabilities({bag.bag_id(), bag.label()}, bag.probabilities());
    row.push_back(absl::StrJoin(bag.warnings(), "; "));
    WriteCsvRow(row, out);
  }
}

void WriteInstancesCsv(const BagCollection& data, const v1::LocalizeResponse& answer, size_t top,
                       std::ostream& out) {
  const OptionalColumns columns(data, answer);
  Row row = {"bag_id", "class", "index", "score", "contribution"};
  columns.AddNames(row);
  WriteCsvRow(row, out);
  for (int i = 0; i < answer.bags_size(); ++i) {
    const v1::InstanceEvidence& evidence = answer.bags(i).instances();
    for (size_t rank = 0; rank < std::min<size_t>(top, evidence.indexes_size()); ++rank) {
      row = {data.bags[i].id, answer.bags(i).class_name(), absl::StrCat(evidence.indexes(rank)),
             ExactText(evidence.scores(rank)), ExactText(evidence.contributions(rank))};
      columns.AddValues(data.bags[i], evidence, rank, row);
      WriteCsvRow(row, out);
    }
  }
}

void WriteHeldOutCsv(const v1::EvaluationReport& report,
                     std::span<const v1::HeldOutPrediction> predictions, std::ostream& out) {
  const auto class_name = [&](size_t index) {
    return index < static_cast<size_t>(report.classes_size()) ? report.classes(index) : "";
  };
  WriteCsvRow(
      WithClassColumns({"bag_id", "repeat", "fold", "label", "predicted"}, report.classes()), out);
  for (const v1::HeldOutPrediction& bag : predictions) {
    WriteCsvRow(WithProbabilities({bag.bag_id(), absl::StrCat(bag.repeat()), bag.fold(),
                                   class_name(bag.true_class()), class_name(bag.predicted_class())},
                                  bag.probabilities()),
                out);
  }
}

}  // namespace milserve::client
