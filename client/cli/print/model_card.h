// What `models show` prints.
#ifndef MILSERVE_CLIENT_CLI_PRINT_MODEL_CARD_H_
#define MILSERVE_CLIENT_CLI_PRINT_MODEL_CARD_H_

#include <vector>

#include "client/cli/print/console.h"
#include "milserve/v1/models.pb.h"

namespace milserve::client {

// That of the card. For a model without one, what the card and the signature say.
v1::Provenance ProvenanceOfModel(const v1::GetModelResponse& model);

// Prints `rows`, and the signature and the card below them.
void PrintCard(const v1::GetModelResponse& model, std::vector<Row> rows);

// Adds the signature's fields and `card` to the open object.
void WriteCard(const v1::GetModelResponse& model, JsonWriter& json);

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_CLI_PRINT_MODEL_CARD_H_
