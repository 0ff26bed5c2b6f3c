// The API's messages as JSON for scripts. Unlike Protocol Buffers' own mapping, it keeps the
// fields' names, writes counts as numbers, and writes enum values as --set takes them.
#ifndef MILSERVE_CLIENT_REPORT_MESSAGE_JSON_H_
#define MILSERVE_CLIENT_REPORT_MESSAGE_JSON_H_

#include <initializer_list>

#include "client/report/json_writer.h"
#include "core/wording/names.h"
#include "google/protobuf/message.h"

namespace milserve::client {

// As an object, or a time as text.
void WriteMessage(const google::protobuf::Message& message, JsonWriter& json);
void WriteMessages(const auto& messages, JsonWriter& json) {
  json.Array([&] {
    for (const auto& one : messages) WriteMessage(one, json);
  });
}

// Adds to the open object every field but those `left_out`, and the optional ones and messages that
// are not set.
void WriteFields(const google::protobuf::Message& message, JsonWriter& json,
                 std::initializer_list<absl::string_view> left_out = {});

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_REPORT_MESSAGE_JSON_H_
