// A workbook stores a date as a number of days, and only the cell's style says that it is one.
#ifndef MILSERVE_CLIENT_READERS_TABLES_WORKBOOK_DATES_H_
#define MILSERVE_CLIENT_READERS_TABLES_WORKBOOK_DATES_H_

#include <optional>
#include <string>

#include "absl/strings/string_view.h"

namespace milserve::client {

enum class CellStyle { kNumber, kDate, kTime };

// Of a number format that is built in, and of one that the workbook spells out.
CellStyle StyleOfFormat(unsigned id);
CellStyle StyleOfFormat(absl::string_view code);

// As ISO 8601 writes it: 2021-03-04, 2021-03-04T10:30:00, or for a time 10:30:00. Absent for a
// number, and for one that no spreadsheet would show as a date.
std::optional<std::string> DateText(double days, CellStyle style, bool from_1904);

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_READERS_TABLES_WORKBOOK_DATES_H_
