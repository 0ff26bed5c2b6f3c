// Reads --marks for the Python package, whose bags are in memory and in no file.
#include <fstream>

#include "client/cli/commands/commands.h"
#include "client/cli/commands/inputs.h"
#include "client/cli/print/console.h"
#include "client/cpp/heat_maps.h"
#include "client/report/message_json.h"
#include "core/bags/details.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "google/protobuf/util/json_util.h"

namespace milserve::client {

absl::Status FindMarks(const Arguments& arguments) {
  BagCollection data;
  data.roles.bag = arguments.read.bag_column;
  data.outcome.mutable_names()->Assign(arguments.classes.begin(), arguments.classes.end());
  std::ifstream file(arguments.file);
  for (std::string line; std::getline(file, line);) {
    v1::HeatMap bag;
    if (!google::protobuf::util::JsonStringToMessage(line, &bag).ok())
      return Invalid("line ", data.bags.size() + 1, " of ", Quote(arguments.file), " is no bag");
    MILSERVE_RETURN_IF_ERROR(CheckDetails(bag.details(), bag.rows()));
    data.bags.push_back(BagOfHeatMap(bag));
  }
  if (!file.eof()) return Invalid("cannot read ", Quote(arguments.file));
  MILSERVE_ASSIGN_OR_RETURN(const std::vector<v1::BagMarks> marks, MarksFor(data, arguments));
  PrintJson([&](JsonWriter& json) {
    WriteMessages(marks, json.Key("marks"));
    json.Key("warnings").Values(data.warnings);
  });
  return absl::OkStatus();
}

}  // namespace milserve::client
