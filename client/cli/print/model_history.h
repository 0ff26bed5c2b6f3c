// What `models show` prints below the card.
#ifndef MILSERVE_CLIENT_CLI_PRINT_MODEL_HISTORY_H_
#define MILSERVE_CLIENT_CLI_PRINT_MODEL_HISTORY_H_

#include "client/report/json_writer.h"
#include "milserve/v1/models.pb.h"

namespace milserve::client {

void PrintHistory(const v1::GetModelHistoryResponse& history);

// Adds `history` and `evaluations` to the open object.
void WriteHistory(const v1::GetModelHistoryResponse& history, JsonWriter& json);

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_CLI_PRINT_MODEL_HISTORY_H_
