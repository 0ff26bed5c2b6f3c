// Excel's .xlsx.
#ifndef MILSERVE_CLIENT_READERS_TABLES_WORKBOOK_H_
#define MILSERVE_CLIENT_READERS_TABLES_WORKBOOK_H_

#include <string>

#include "absl/status/statusor.h"

namespace milserve::client {

// The only visible sheet that holds values, as tab-separated text with a line for each row.
absl::StatusOr<std::string> WorkbookText(const std::string& path);

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_READERS_TABLES_WORKBOOK_H_
