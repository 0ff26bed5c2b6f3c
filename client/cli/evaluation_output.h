#ifndef MILSERVE_CLIENT_CLI_EVALUATION_OUTPUT_H_
#define MILSERVE_CLIENT_CLI_EVALUATION_OUTPUT_H_

#include "milserve/v1/evaluation.pb.h"

namespace milserve::client {

// The figures beside those of the simple models, and the tables of the report's task.
void PrintEvaluation(const v1::EvaluationReport& report);

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_CLI_EVALUATION_OUTPUT_H_
