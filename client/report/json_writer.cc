#include "client/report/json_writer.h"

#include <rapidjson/ostreamwrapper.h>
#include <rapidjson/writer.h>

#include <array>
#include <charconv>
#include <cmath>

#include "core/base/text.h"

namespace milserve::client {
namespace {

// In JSON a '<' can only stand in a string, where it may be escaped.
struct JsonSink : rapidjson::OStreamWrapper {
  using rapidjson::OStreamWrapper::OStreamWrapper;

  void Put(char c) {
    for (const char part : c == '<' ? absl::string_view("\\u003c") : absl::string_view(&c, 1)) {
      rapidjson::OStreamWrapper::Put(part);
    }
  }
};

template <typename Number>
std::string Shortest(Number number) {
  std::array<char, 32> text;
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), number).ptr};
}

}  // namespace

std::string ExactText(double number) {
  // Coordinates such as 100000 would come out as 1e+05.
  const bool whole = std::abs(number) < 1e15 && number == std::trunc(number);
  return whole ? std::to_string(static_cast<int64_t>(number)) : Shortest(number);
}

std::string ExactText(float number) { return Shortest(number); }

struct JsonWriter::Output {
  explicit Output(std::ostream& out) : sink(out), writer(sink) {}

  JsonSink sink;
  rapidjson::Writer<JsonSink, rapidjson::UTF8<>, rapidjson::ASCII<>> writer;
};

JsonWriter::JsonWriter(std::ostream& out) : output_(std::make_unique<Output>(out)) {}

JsonWriter::~JsonWriter() = default;

JsonWriter& JsonWriter::Object(Body fields) {
  output_->writer.StartObject();
  fields();
  output_->writer.EndObject();
  return *this;
}

JsonWriter& JsonWriter::Array(Body values) {
  output_->writer.StartArray();
  values();
  output_->writer.EndArray();
  return *this;
}

JsonWriter& JsonWriter::Value(absl::string_view text) {
  const std::string utf8 = IsUtf8(text) ? std::string(text) : Printable(text);
  output_->writer.String(utf8.data(), utf8.size());
  return *this;
}

JsonWriter& JsonWriter::Value(double number) {
  return Number(std::isfinite(number) ? ExactText(number) : "null");
}

JsonWriter& JsonWriter::Value(float number) {
  return Number(std::isfinite(number) ? ExactText(number) : "null");
}

JsonWriter& JsonWriter::Flag(bool flag) {
  output_->writer.Bool(flag);
  return *this;
}

JsonWriter& JsonWriter::Number(const std::string& text) {
  output_->writer.RawValue(text.data(), text.size(), rapidjson::kNumberType);
  return *this;
}

}  // namespace milserve::client
