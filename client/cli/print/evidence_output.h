// What stands behind a model or an evaluation, for the terminal.
#ifndef MILSERVE_CLIENT_CLI_PRINT_EVIDENCE_OUTPUT_H_
#define MILSERVE_CLIENT_CLI_PRINT_EVIDENCE_OUTPUT_H_

#include <vector>

#include "client/cli/print/console.h"
#include "milserve/v1/evidence.pb.h"

namespace milserve::client {

void AddProvenanceRows(const v1::Provenance& provenance, std::vector<Row>& rows);
// "the defaults", or KEY=VALUE for each that was set.
std::string SettingsText(const v1::TrainingSettings& settings);

// Each prints its most important rows, after an empty line; nothing if there are none.
void PrintFeatureFindings(const v1::FeatureFindings& findings);
void PrintTypeContrast(const v1::TypeContrast& contrast);

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_CLI_PRINT_EVIDENCE_OUTPUT_H_
