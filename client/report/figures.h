// An evaluation's figures as JSON.
#ifndef MILSERVE_CLIENT_REPORT_FIGURES_H_
#define MILSERVE_CLIENT_REPORT_FIGURES_H_

#include "client/report/json_writer.h"
#include "milserve/v1/evaluation.pb.h"

namespace milserve::client {

// Adds each as a number to the open object.
void WriteFigures(const v1::Figures& figures, JsonWriter& json);
// Writes an object of [low, high] for those that have an interval.
void WriteIntervals(const v1::Figures& figures, JsonWriter& json);

// Writes an object of {value, interval, p_value} for each.
void WriteDifferences(const v1::Figures& differences, JsonWriter& json);

// Writes an object.
void WriteProvenance(const v1::Provenance& provenance, JsonWriter& json);

// Adds to the open object each defined figure as a number, and all else that the report holds.
// docs/evaluation.md lists the keys.
void WriteEvaluation(const v1::EvaluationReport& report, JsonWriter& json);

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_REPORT_FIGURES_H_
