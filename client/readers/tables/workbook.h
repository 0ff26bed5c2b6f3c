// Excel's .xlsx.
#ifndef MILSERVE_CLIENT_READERS_TABLES_WORKBOOK_H_
#define MILSERVE_CLIENT_READERS_TABLES_WORKBOOK_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace milserve::client {

struct Sheet {
  std::string name;
  // Tab-separated, with a line for each row.
  std::string text;
};

// The visible sheets that hold values. A date becomes text, and a merged cell gives its value to
// all that it covers; in a title or a header, only to those below it.
absl::StatusOr<std::vector<Sheet>> ReadSheets(const std::string& path);

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_READERS_TABLES_WORKBOOK_H_
