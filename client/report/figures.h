// An evaluation's figures by name, for tables and JSON.
#ifndef MILSERVE_CLIENT_REPORT_FIGURES_H_
#define MILSERVE_CLIENT_REPORT_FIGURES_H_

#include <string>
#include <vector>

#include "client/report/json_writer.h"
#include "milserve/v1/evaluation.pb.h"

namespace milserve::client {

inline constexpr const char* kPooledNote =
    "A value is the mean over the test folds. A pooled one takes all held-out predictions at once, "
    "so it also suffers where the folds' models disagree on the scale of their scores.";

struct NamedFigure {
  // The name of its field, which is its JSON key.
  std::string key;
  // For people.
  std::string name;
  // Whether it is in the unit of the outcome.
  bool has_unit;
  v1::Figure figure;
};

// Those that are defined, in the order of the message.
std::vector<NamedFigure> DefinedFigures(const v1::Figures& figures);

// Adds each as a number to the open object.
void WriteFigures(const v1::Figures& figures, JsonWriter& json);
// Writes an object of [low, high] for those that have an interval.
void WriteIntervals(const v1::Figures& figures, JsonWriter& json);

// Writes an object.
void WriteProvenance(const v1::Provenance& provenance, JsonWriter& json);

// Adds to the open object each defined figure as a number, and all else that the report holds.
// docs/cli.md lists the keys.
void WriteEvaluation(const v1::EvaluationReport& report, JsonWriter& json);

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_REPORT_FIGURES_H_
