// What inspect and convert say of the data.
#ifndef MILSERVE_CLIENT_CLI_PRINT_DATA_SUMMARY_H_
#define MILSERVE_CLIENT_CLI_PRINT_DATA_SUMMARY_H_

#include "absl/status/statusor.h"
#include "client/cli/flags/arguments.h"
#include "client/cpp/bag_collection.h"
#include "client/readers/study/survey.h"
#include "client/report/json_writer.h"

namespace milserve::client {

// As SurveyData, and also warns of the features that give the label away.
absl::StatusOr<Survey> ExamineData(BagCollection& data, const Arguments& arguments);

// Prints the summary and the warnings.
void PresentData(const BagCollection& data, const Survey& survey, bool as_json);

// Writes an object of the column that played each role.
void WriteRoles(const ColumnRoles& roles, JsonWriter& json);

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_CLI_PRINT_DATA_SUMMARY_H_
