#ifndef MILSERVE_CLIENT_REPORT_CSV_WRITER_H_
#define MILSERVE_CLIENT_REPORT_CSV_WRITER_H_

#include <ostream>
#include <span>
#include <string>

namespace milserve::client {

// Writes one line of RFC 4180. A cell that a spreadsheet would run as a formula gets an
// apostrophe before it; a number, such as the class -1, does not.
void WriteCsvRow(std::span<const std::string> cells, std::ostream& out);

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_REPORT_CSV_WRITER_H_
