#include "client/report/csv_writer.h"

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"

namespace milserve::client {
namespace {

bool IsFormula(absl::string_view cell) {
  cell = absl::StripLeadingAsciiWhitespace(cell);
  if (cell.empty() || !absl::StrContains("=+-@", cell.front())) return false;
  double number = 0;
  return !absl::ascii_isdigit(cell.back()) || !absl::SimpleAtod(cell, &number);
}

}  // namespace

void WriteCsvRow(std::span<const std::string> cells, std::ostream& out) {
  for (const std::string& cell : cells) {
    if (&cell != cells.data()) out << ',';
    const char* guard = IsFormula(cell) ? "'" : "";
    // A spreadsheet may be set to split at semicolons or tabs too.
    if (cell.find_first_of(",;\t\"\r\n") == std::string::npos) {
      out << guard << cell;
    } else {
      out << '"' << guard << absl::StrReplaceAll(cell, {{"\"", "\"\""}}) << '"';
    }
  }
  out << '\n';
}

}  // namespace milserve::client
