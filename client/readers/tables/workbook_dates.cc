#include "client/readers/tables/workbook_dates.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/time/civil_time.h"

namespace milserve::client {
namespace {

// In lower case, without literal text, colours, locales and the fractions of seconds.
std::string FormatLetters(absl::string_view code) {
  std::string letters;
  for (size_t at = 0; at < code.size() && code[at] != ';'; ++at) {
    const char letter = absl::ascii_tolower(code[at]);
    if (letter == '\\' || letter == '_' || letter == '*') {
      ++at;
    } else if (letter == '"' || letter == '[') {
      const size_t end = std::min(code.find(letter == '"' ? '"' : ']', at + 1), code.size());
      const absl::string_view inside = code.substr(at + 1, end - at - 1);
      // [h] counts hours past a day.
      if (letter == '[' && inside.find_first_not_of("hmsHMS") == absl::string_view::npos)
        letters += 's';
      at = end;
    } else if (!(letters.ends_with('s') && (letter == '.' || letter == '0'))) {
      letters += letter;
    }
  }
  return letters;
}

}  // namespace

// ECMA-376, part 1, 18.8.30. Those from 27 on, but for 45 to 47, are of Asian locales.
CellStyle StyleOfFormat(unsigned id) {
  const auto within = [id](unsigned first, unsigned last) { return id >= first && id <= last; };
  if (within(18, 21) || within(45, 47)) return CellStyle::kTime;
  return within(14, 22) || within(27, 36) || within(50, 58) || within(71, 81) ? CellStyle::kDate
                                                                              : CellStyle::kNumber;
}

CellStyle StyleOfFormat(absl::string_view code) {
  const std::string letters = FormatLetters(code);
  const auto has = [&](const char* any) { return letters.find_first_of(any) != std::string::npos; };
  if (has("0#?@") || !has("ymdhs") || letters.find("general") != std::string::npos)
    return CellStyle::kNumber;
  return has("yd") || !has("hs") ? CellStyle::kDate : CellStyle::kTime;
}

std::optional<std::string> DateText(double days, CellStyle style, bool from_1904) {
  constexpr double kDaysTo10000 = 2'958'466;
  constexpr int64_t kDay = 86'400;
  if (style == CellStyle::kNumber || !(std::abs(days) < kDaysTo10000)) return std::nullopt;
  const int64_t seconds = std::llround(days * kDay);
  if (style == CellStyle::kTime) {
    const int64_t span = std::abs(seconds);
    return absl::StrCat(seconds < 0 ? "-" : "", absl::Dec(span / 3'600, absl::kZeroPad2), ":",
                        absl::Dec(span / 60 % 60, absl::kZeroPad2), ":",
                        absl::Dec(span % 60, absl::kZeroPad2));
  }
  // Excel counts a 29 February 1900, which never was.
  const absl::CivilSecond start =
      from_1904 ? absl::CivilSecond(1904, 1, 1)
                : absl::CivilSecond(1899, 12, days > 0 && days < 60 ? 31 : 30);
  return seconds % kDay == 0 ? absl::FormatCivilTime(absl::CivilDay(start + seconds))
                             : absl::FormatCivilTime(start + seconds);
}

}  // namespace milserve::client
