#include "server/store/sql/database.h"

#include "absl/strings/numbers.h"
#include "core/base/status.h"

namespace milserve::server {

int64_t Row::Int(size_t column) const {
  int64_t value = 0;
  return absl::SimpleAtoi(cells[column], &value) ? value : 0;
}

absl::StatusOr<int64_t> Sql::QueryInt(const std::string& statement, const Parameters& parameters) {
  MILSERVE_ASSIGN_OR_RETURN(const Table rows, Query(statement, parameters));
  return rows.empty() ? 0 : rows.front().Int(0);
}

absl::Status WithoutExceptions(absl::FunctionRef<absl::Status()> step) {
  try {
    return step();
  } catch (const std::bad_alloc&) {
    return absl::ResourceExhaustedError("the server ran out of memory");
  } catch (const std::exception& error) {
    return absl::InternalError(absl::StrCat("the store failed: ", error.what()));
  }
}

std::string Placeholders(size_t tuples, size_t width) {
  std::string text;
  for (size_t i = 0; i < tuples * width; ++i) {
    const bool first = i % width == 0;
    absl::StrAppend(&text, i > 0 ? ", " : "", first ? "($" : "$", i + 1,
                    (i + 1) % width == 0 ? ")" : "");
  }
  return text;
}

}  // namespace milserve::server
