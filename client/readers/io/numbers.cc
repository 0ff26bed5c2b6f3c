#include "client/readers/io/numbers.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "core/bags/limits.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "fast_float/fast_float.h"

namespace milserve::client {
namespace {

constexpr absl::string_view kMinusSign = "\u2212";
constexpr absl::string_view kNoBreakSpace = "\u00A0";
// No line of text holds it.
constexpr char kNoMark = '\0';

// Always through a double, so that a number gives the same float in every format.
bool ParseWhole(absl::string_view text, char mark, double& value) {
  const char* end = text.data() + text.size();
  const auto result = fast_float::from_chars_advanced(
      text.data(), end, value, fast_float::parse_options(fast_float::chars_format::general, mark));
  return result.ec == std::errc() && result.ptr == end;
}

bool HasMark(absl::string_view cell) {
  return std::ranges::any_of(cell, [](char c) { return c == '.' || c == ','; });
}

// One to three digits that do not start with 0, the mark, and three digits.
bool CouldBeThousands(absl::string_view number, char mark) {
  number.remove_prefix(number.find_first_of("0123456789.,"));
  const size_t at = number.find(mark);
  return at >= 1 && at <= 3 && number[0] != '0' && number.size() == at + 4 &&
         std::ranges::all_of(number.substr(at + 1), absl::ascii_isdigit);
}

}  // namespace

absl::string_view Trim(absl::string_view cell) {
  do {
    cell = absl::StripAsciiWhitespace(cell);
  } while (absl::ConsumePrefix(&cell, kNoBreakSpace) || absl::ConsumeSuffix(&cell, kNoBreakSpace));
  return cell;
}

std::optional<double> ParseDouble(absl::string_view text, char decimal_mark) {
  const bool negated = absl::ConsumePrefix(&text, kMinusSign);
  const bool has_sign = negated || absl::ConsumePrefix(&text, "+");
  double value = 0;
  if ((has_sign && absl::StartsWith(text, "-")) || !ParseWhole(text, decimal_mark, value)) {
    return std::nullopt;
  }
  return negated ? -value : value;
}

std::string NumberText(double value) {
  if (std::abs(value) < 1e18 && value == std::trunc(value)) {
    return absl::StrCat(static_cast<int64_t>(value));
  }
  std::array<char, 32> text;
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value).ptr};
}

NumberReader::NumberReader(std::optional<char> stated, char usual)
    : usual_(usual),
      mark_(stated.value_or(usual)),
      certain_(stated.has_value()),
      evidence_(stated ? "--decimal" : "") {}

[[gnu::flatten]] absl::Status NumberReader::ReadRow(std::span<const absl::string_view> cells,
                                                    std::span<const size_t> columns, size_t line,
                                                    double* row, std::vector<size_t>& faults) {
  for (size_t i = 0; i < columns.size(); ++i) {
    absl::string_view cell = cells[columns[i]];
    double value = 0;
    // While the mark is in doubt, a cell that has one must be looked at.
    if (!ParseWhole(cell, certain_ ? mark_ : kNoMark, value)) [[unlikely]] {
      cell = Trim(cell);
      const char mark = absl::StrContains(cell, ',') ? ',' : '.';
      value = ParseDouble(cell, mark).value_or(NAN);
      if (std::isfinite(value) && HasMark(cell)) {
        MILSERVE_RETURN_IF_ERROR(NoteMark(cell, mark, line));
      }
    }
    if (std::abs(value) <= kMaxMagnitude) {
      row[i] = value;
    } else {
      faults.push_back(i);
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> NumberReader::Plain(absl::string_view cell, size_t line) {
  cell = Trim(cell);
  const char mark = absl::StrContains(cell, ',') ? ',' : '.';
  if (!std::isfinite(ParseDouble(cell, mark).value_or(NAN))) return std::string(cell);
  if (HasMark(cell)) MILSERVE_RETURN_IF_ERROR(NoteMark(cell, mark, line));
  return absl::StrReplaceAll(cell, {{",", "."}, {kMinusSign, "-"}});
}

absl::Status NumberReader::NoteMark(absl::string_view cell, char mark, size_t line) {
  if (evidence_.empty()) {
    evidence_ = absl::StrCat(Quote(cell), " on line ", line);
    mark_ = mark;
  }
  if (mark != mark_) {
    return Invalid(Quote(cell), " and ", evidence_, " differ in their decimal mark; write all ",
                   "numbers with the same one, and without thousands separators");
  }
  certain_ = certain_ || !CouldBeThousands(cell, mark);
  return absl::OkStatus();
}

absl::Status NumberReader::Finish() const {
  if (certain_ || mark_ == usual_) return absl::OkStatus();
  return Invalid(evidence_, " could be a decimal or a number of thousands; add --decimal ",
                 mark_ == ',' ? "comma" : "point",
                 " if it is a decimal, or else save the file without thousands separators");
}

}  // namespace milserve::client
