// One SQL interface over SQLite and PostgreSQL.
#ifndef MILSERVE_SERVER_STORE_SQL_DATABASE_H_
#define MILSERVE_SERVER_STORE_SQL_DATABASE_H_

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"

namespace milserve::server {

struct Bytes {
  std::string bytes;
};
// Bound to $1, $2 and so on. The empty alternative is NULL.
using Parameter = std::variant<std::monostate, int64_t, std::string, Bytes>;
using Parameters = std::vector<Parameter>;

// Cells as text or raw bytes. NULL is empty.
struct Row {
  int64_t Int(size_t column) const;
  std::vector<std::string> cells;
};
using Table = std::vector<Row>;

// Statements are written once, in the SQL that both engines share, with these marks:
//   {now}          the database's clock, in milliseconds since 1970
//   {bytes}        the column type for raw bytes
//   {skip_locked}  locks the selected rows, passing over those that others hold
// Unavailable means that the database is away, and ResourceExhausted that its disk is full.
class Sql {
 public:
  virtual ~Sql() = default;
  virtual absl::StatusOr<Table> Query(const std::string& statement,
                                      const Parameters& parameters = {}) = 0;

  // The last step of a transaction that adds what users store. ResourceExhausted unless the disk
  // also holds the space that it would take to delete it all again.
  virtual absl::Status KeepRoomToDelete() = 0;

  absl::Status Execute(const std::string& statement, const Parameters& parameters = {}) {
    return Query(statement, parameters).status();
  }
  // The first cell of the first row, or 0 if there is none.
  absl::StatusOr<int64_t> QueryInt(const std::string& statement, const Parameters& parameters = {});
};

// Query runs one statement by itself. An exception becomes an error. Thread-safe.
class Database : public Sql {
 public:
  // Runs `body` while no other transaction runs on any node, and commits durably if it
  // succeeds. However it ends, no transaction stays open. `body` must use only the Sql that it is
  // given, and may be run again after a rollback.
  virtual absl::Status Transact(absl::FunctionRef<absl::Status(Sql&)> body) = 0;
  // Whether other processes may use it at the same time.
  virtual bool shared() const = 0;

  // Empties the log of recent changes, which still holds deleted rows, if that log is ours.
  virtual absl::Status ClearLog() = 0;
  // Leaves no trace of deleted rows in any file, or says what is left. It may rewrite them all.
  // Unavailable, at once, while another program is reading them.
  virtual absl::Status Scrub() = 0;
};

// FailedPrecondition if another process has it open.
absl::StatusOr<std::unique_ptr<Database>> OpenSqlite(const std::filesystem::path& file);
// No error repeats `uri`, which may hold a password.
absl::StatusOr<std::unique_ptr<Database>> OpenPostgres(const std::string& uri);

// Turns an exception into an error: ResourceExhausted for a failed allocation, else Internal.
absl::Status WithoutExceptions(absl::FunctionRef<absl::Status()> step);

// "($1, $2), ($3, $4)" for two tuples of two.
std::string Placeholders(size_t tuples, size_t width);

}  // namespace milserve::server

#endif  // MILSERVE_SERVER_STORE_SQL_DATABASE_H_
