#include "core/base/wire.h"

#include "core/base/status.h"
#include "google/protobuf/descriptor.h"
#include "google/protobuf/io/coded_stream.h"
#include "google/protobuf/wire_format_lite.h"

namespace milserve {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;
using google::protobuf::internal::WireFormatLite;
using google::protobuf::io::CodedInputStream;

// None of our message types contains itself, so the depth is bounded.
bool CountFields(CodedInputStream& input, const Descriptor& type, size_t& left) {
  while (const uint32_t tag = input.ReadTag()) {
    const auto wire_type = WireFormatLite::GetTagWireType(tag);
    if (--left == 0 || wire_type == WireFormatLite::WIRETYPE_START_GROUP) return false;
    const FieldDescriptor* field = type.FindFieldByNumber(WireFormatLite::GetTagFieldNumber(tag));
    if (field == nullptr || field->message_type() == nullptr ||
        wire_type != WireFormatLite::WIRETYPE_LENGTH_DELIMITED) {
      if (!WireFormatLite::SkipField(&input, tag)) return false;
      continue;
    }
    const CodedInputStream::Limit limit = input.ReadLengthAndPushLimit();
    if (!CountFields(input, *field->message_type(), left)) return false;
    input.PopLimit(limit);
  }
  return true;
}

}  // namespace

absl::Status CheckWireSize(CodedInputStream& input, const Descriptor& type, size_t max_fields) {
  size_t left = max_fields + 1;
  if (CountFields(input, type, left)) return absl::OkStatus();
  return left == 0 ? Invalid("the message has more than ", max_fields, " fields")
                   : Invalid("the message cannot be parsed");
}

}  // namespace milserve
