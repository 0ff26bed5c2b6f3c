#include "server/http/json_size.h"

#include "absl/strings/ascii.h"
#include "core/base/status.h"

namespace milserve::server {
namespace {

// The position of the quote that closes the string which opens at `at`, or one past the text.
size_t EndOfString(absl::string_view text, size_t at) {
  for (++at; at < text.size() && text[at] != '"'; ++at) at += text[at] == '\\' ? 1 : 0;
  return at;
}

}  // namespace

absl::StatusOr<size_t> MeasureJson(absl::string_view text, size_t max_fields) {
  size_t objects = 0;
  size_t keys = 0;
  size_t strings = 0;
  size_t commas = 0;
  int depth = 0;
  bool list_in_list = false;
  bool null_in_list = false;
  char before = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (absl::ascii_isspace(c)) continue;
    if (c == '\'') return Invalid("the body is not JSON, whose strings stand in double quotes");
    if (c == '"') at = EndOfString(text, at);
    if (c == '}' || c == ']') --depth;
    if ((c == '{' || c == '[') && ++depth > kMaxJsonDepth)
      return Invalid("the JSON is nested more than ", kMaxJsonDepth, " levels deep");
    list_in_list = list_in_list || (c == '[' && before != ':' && depth > 1);
    null_in_list = null_in_list ||
                   (c == 'n' && (before == '[' || before == ',') && text.substr(at, 4) == "null");
    objects += c == '{' ? 1 : 0;
    keys += c == ':' ? 1 : 0;
    strings += c == '"' ? 1 : 0;
    commas += c == ',' ? 1 : 0;
    before = c;
  }
  if (std::max(objects, keys) > max_fields)
    return Invalid("the message has more than ", max_fields, " fields");
  // Protobuf would join the inner lists, whatever their lengths.
  if (list_in_list)
    return Invalid("a list may not hold lists; give a bag's `values` as one list, row after row");
  // And it would drop a null, which moves all later values to other features.
  if (null_in_list)
    return Invalid("a list may not hold null; write a missing value as \"NaN\", with the quotes");
  return text.size() + 256 * objects + 64 * strings + 16 * commas;
}

}  // namespace milserve::server
