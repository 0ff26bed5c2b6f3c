#ifndef MILSERVE_CLIENT_REPORT_JSON_WRITER_H_
#define MILSERVE_CLIENT_REPORT_JSON_WRITER_H_

#include <concepts>
#include <memory>
#include <ostream>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/strings/string_view.h"

namespace milserve::client {

// RapidJSON's writer, with scopes and ranges. It writes as it goes, so that an answer of millions
// of instances is never held as a tree. The text is ASCII with no '<', and so is safe on a terminal
// and inside an HTML script element.
//
//   json.Object([&] { json.Field("bags", 3).Key("ids").Values(ids); });
class JsonWriter {
 public:
  using Body = absl::FunctionRef<void()>;

  explicit JsonWriter(std::ostream& out);
  ~JsonWriter();

  JsonWriter& Object(Body fields);
  JsonWriter& Array(Body values);
  JsonWriter& Key(absl::string_view key) { return Value(key); }

  JsonWriter& Value(absl::string_view text);
  // The shortest text that reads back as the same number; null unless it is finite.
  JsonWriter& Value(double number);
  JsonWriter& Value(float number);
  template <std::integral Integer>
  JsonWriter& Value(Integer number) {
    if constexpr (std::same_as<Integer, bool>) return Flag(number);
    return Number(std::to_string(number));
  }

  template <typename T>
  JsonWriter& Field(absl::string_view key, const T& value) {
    return Key(key).Value(value);
  }
  template <typename Range>
  JsonWriter& Values(const Range& values) {
    return Array([&] {
      for (const auto& value : values) Value(value);
    });
  }
  // An array of one object for each item; `fields(item)` fills it.
  template <typename Range, typename Fields>
  JsonWriter& Objects(const Range& items, Fields fields) {
    return Array([&] {
      for (const auto& item : items) Object([&] { fields(item); });
    });
  }

 private:
  struct Output;

  JsonWriter& Flag(bool flag);
  JsonWriter& Number(const std::string& text);

  std::unique_ptr<Output> output_;
};

// The shortest text that reads back as the same number.
std::string ExactText(double number);
std::string ExactText(float number);

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_REPORT_JSON_WRITER_H_
