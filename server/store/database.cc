#include "server/store/database.h"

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

absl::Status RunTransaction(Sql& sql, const std::string& begin,
                            absl::FunctionRef<absl::Status(Sql&)> body) {
  MILSERVE_RETURN_IF_ERROR(sql.Execute(begin));
  absl::Status status = body(sql);
  if (status.ok()) status = sql.Execute("COMMIT");
  // This fails only where the engine has already rolled back.
  if (!status.ok()) sql.Execute("ROLLBACK").IgnoreError();
  return status;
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
