// What `models show` gives as JSON.
#ifndef MILSERVE_CLIENT_CLI_PRINT_MODEL_CARD_H_
#define MILSERVE_CLIENT_CLI_PRINT_MODEL_CARD_H_

#include "client/report/json_writer.h"
#include "milserve/v1/models.pb.h"

namespace milserve::client {

// Adds the signature's fields and `card` to the open object.
void WriteCard(const v1::GetModelResponse& model, JsonWriter& json);

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_CLI_PRINT_MODEL_CARD_H_
