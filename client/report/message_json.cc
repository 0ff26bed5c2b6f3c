#include "client/report/message_json.h"

#include <algorithm>

#include "google/protobuf/timestamp.pb.h"
#include "google/protobuf/util/time_util.h"

namespace milserve::client {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::Reflection;

// `index` matters only if the field is repeated.
void WriteValue(const Message& message, const FieldDescriptor* field, int index, JsonWriter& json) {
  const Reflection& reflection = *message.GetReflection();
  const auto get = [&](auto single, auto repeated) {
    return field->is_repeated() ? (reflection.*repeated)(message, field, index)
                                : (reflection.*single)(message, field);
  };
  switch (field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_MESSAGE:
      WriteMessage(field->is_repeated() ? reflection.GetRepeatedMessage(message, field, index)
                                        : reflection.GetMessage(message, field),
                   json);
      break;
    case FieldDescriptor::CPPTYPE_ENUM:
      json.Value(EnumText(*field->enum_type(),
                          get(&Reflection::GetEnumValue, &Reflection::GetRepeatedEnumValue)));
      break;
    case FieldDescriptor::CPPTYPE_STRING:
      json.Value(get(&Reflection::GetString, &Reflection::GetRepeatedString));
      break;
    case FieldDescriptor::CPPTYPE_BOOL:
      json.Value(get(&Reflection::GetBool, &Reflection::GetRepeatedBool));
      break;
    case FieldDescriptor::CPPTYPE_FLOAT:
      json.Value(get(&Reflection::GetFloat, &Reflection::GetRepeatedFloat));
      break;
    case FieldDescriptor::CPPTYPE_DOUBLE:
      json.Value(get(&Reflection::GetDouble, &Reflection::GetRepeatedDouble));
      break;
    case FieldDescriptor::CPPTYPE_INT32:
      json.Value(get(&Reflection::GetInt32, &Reflection::GetRepeatedInt32));
      break;
    case FieldDescriptor::CPPTYPE_INT64:
      json.Value(get(&Reflection::GetInt64, &Reflection::GetRepeatedInt64));
      break;
    case FieldDescriptor::CPPTYPE_UINT32:
      json.Value(get(&Reflection::GetUInt32, &Reflection::GetRepeatedUInt32));
      break;
    case FieldDescriptor::CPPTYPE_UINT64:
      json.Value(get(&Reflection::GetUInt64, &Reflection::GetRepeatedUInt64));
      break;
  }
}

// The API's maps all have text for keys.
void WriteMapEntry(const Message& entry, JsonWriter& json) {
  json.Key(entry.GetReflection()->GetString(entry, entry.GetDescriptor()->map_key()));
  WriteValue(entry, entry.GetDescriptor()->map_value(), 0, json);
}

}  // namespace

void WriteMessage(const Message& message, JsonWriter& json) {
  if (const auto* time = dynamic_cast<const google::protobuf::Timestamp*>(&message)) {
    json.Value(google::protobuf::util::TimeUtil::ToString(*time));
  } else {
    json.Object([&] { WriteFields(message, json); });
  }
}

void WriteFields(const Message& message, JsonWriter& json,
                 std::initializer_list<absl::string_view> left_out) {
  const Reflection& reflection = *message.GetReflection();
  for (int i = 0; i < message.GetDescriptor()->field_count(); ++i) {
    const FieldDescriptor* field = message.GetDescriptor()->field(i);
    if (field->has_presence() && !reflection.HasField(message, field)) continue;
    if (std::ranges::count(left_out, field->name()) > 0) continue;
    json.Key(field->name());
    const auto write_all = [&] {
      for (int index = 0; index < reflection.FieldSize(message, field); ++index) {
        if (field->is_map()) {
          WriteMapEntry(reflection.GetRepeatedMessage(message, field, index), json);
        } else {
          WriteValue(message, field, index, json);
        }
      }
    };
    if (field->is_map()) {
      json.Object(write_all);
    } else if (field->is_repeated()) {
      json.Array(write_all);
    } else {
      WriteValue(message, field, 0, json);
    }
  }
}

}  // namespace milserve::client
