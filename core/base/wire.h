#ifndef MILSERVE_CORE_BASE_WIRE_H_
#define MILSERVE_CORE_BASE_WIRE_H_

#include <cstddef>

#include "absl/status/status.h"

namespace google::protobuf {
class Descriptor;
namespace io {
class CodedInputStream;
}  // namespace io
}  // namespace google::protobuf

namespace milserve {

// Two bytes of protobuf can declare an object of a hundred. This refuses, before it is
// parsed, a message with more than `max_fields` fields, counting those of nested messages.
// It skips packed numbers and bytes without reading them.
absl::Status CheckWireSize(google::protobuf::io::CodedInputStream& input,
                           const google::protobuf::Descriptor& type, size_t max_fields);

}  // namespace milserve

#endif  // MILSERVE_CORE_BASE_WIRE_H_
