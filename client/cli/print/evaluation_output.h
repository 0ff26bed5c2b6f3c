#ifndef MILSERVE_CLIENT_CLI_PRINT_EVALUATION_OUTPUT_H_
#define MILSERVE_CLIENT_CLI_PRINT_EVALUATION_OUTPUT_H_

#include <string>

#include "client/report/figures.h"
#include "milserve/v1/evaluation.pb.h"

namespace milserve::client {

// In the figure's notation.
std::string FigureText(const NamedFigure& figure, double value);
// "-" if the figure is not defined.
std::string ValueText(const v1::Figures& figures, const std::string& key);
// "0.712 to 0.845"; empty if it has none.
std::string IntervalText(const NamedFigure& figure);

// The figures beside those of the simple models, and the tables of the report's task.
void PrintEvaluation(const v1::EvaluationReport& report);

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_CLI_PRINT_EVALUATION_OUTPUT_H_
