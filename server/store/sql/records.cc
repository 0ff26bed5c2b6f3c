#include "server/store/sql/records.h"

#include "absl/strings/numbers.h"
#include "core/base/status.h"

namespace milserve::server {

google::protobuf::Timestamp ToTimestamp(int64_t milliseconds) {
  google::protobuf::Timestamp time;
  time.set_seconds(milliseconds / 1000);
  time.set_nanos(static_cast<int32_t>(milliseconds % 1000 * 1'000'000));
  return time;
}

absl::StatusOr<google::protobuf::Timestamp> Now(Sql& sql) {
  MILSERVE_ASSIGN_OR_RETURN(const int64_t milliseconds, sql.QueryInt("SELECT {now}"));
  return ToTimestamp(milliseconds);
}

absl::StatusOr<std::vector<std::string>> QueryColumn(Sql& sql, const std::string& statement,
                                                     const Parameters& parameters) {
  MILSERVE_ASSIGN_OR_RETURN(Table rows, sql.Query(statement, parameters));
  std::vector<std::string> cells;
  cells.reserve(rows.size());
  for (Row& row : rows) cells.push_back(std::move(row.cells[0]));
  return cells;
}

size_t PageSize(uint32_t asked) { return asked == 0 ? 100 : std::min(asked, 1000U); }

absl::StatusOr<Page> Page::Read(Sql& sql, const std::string& select, uint32_t size,
                                const std::string& token, bool newest_first) {
  int64_t last = newest_first ? INT64_MAX : 0;
  if (!token.empty() && !absl::SimpleAtoi(token, &last))
    return Invalid("the page token is not one that this server gave");
  const size_t count = PageSize(size);
  const char* const rest = newest_first ? " WHERE sequence < $1 ORDER BY sequence DESC LIMIT $2"
                                        : " WHERE sequence > $1 ORDER BY sequence LIMIT $2";
  Page page;
  MILSERVE_ASSIGN_OR_RETURN(page.rows,
                            sql.Query(select + rest, {last, static_cast<int64_t>(count + 1)}));
  if (page.rows.size() > count) {
    page.rows.pop_back();
    page.next_token = page.rows.back().cells[0];
  }
  return page;
}

}  // namespace milserve::server
