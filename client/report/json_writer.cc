#include "client/report/json_writer.h"

#include <array>
#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>

#include "absl/strings/str_replace.h"

namespace milserve::client {
namespace {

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

JsonWriter& JsonWriter::Key(absl::string_view key) {
  Value(key);
  out_ << ':';
  needs_comma_ = false;
  return *this;
}

JsonWriter& JsonWriter::Value(absl::string_view text) {
  const std::string quoted =
      nlohmann::json(std::string(text))
          .dump(-1, ' ', /*ensure_ascii=*/true, nlohmann::json::error_handler_t::replace);
  return Raw(absl::StrReplaceAll(quoted, {{"<", "\\u003c"}}));
}

JsonWriter& JsonWriter::Value(double number) {
  return Raw(std::isfinite(number) ? ExactText(number) : "null");
}

JsonWriter& JsonWriter::Value(float number) {
  return Raw(std::isfinite(number) ? ExactText(number) : "null");
}

JsonWriter& JsonWriter::Raw(absl::string_view text) {
  if (needs_comma_) out_ << ',';
  out_ << text;
  needs_comma_ = true;
  return *this;
}

JsonWriter& JsonWriter::Enclose(char open, Body body, char close) {
  Raw({&open, 1});
  needs_comma_ = false;
  body();
  out_ << close;
  needs_comma_ = true;
  return *this;
}

}  // namespace milserve::client
