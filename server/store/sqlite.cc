#include <fcntl.h>
#include <sqlite3.h>
#include <sys/file.h>

#include <mutex>

#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "core/base/status.h"
#include "server/store/database.h"
#include "server/store/file.h"

namespace milserve::server {
namespace {

int Bind(sqlite3_stmt* statement, int index, const Parameter& value) {
  if (const auto* number = std::get_if<int64_t>(&value))
    return sqlite3_bind_int64(statement, index, *number);
  if (const auto* text = std::get_if<std::string>(&value)) {
    return sqlite3_bind_text64(statement, index, text->data(), text->size(), nullptr, SQLITE_UTF8);
  }
  if (const auto* raw = std::get_if<Bytes>(&value)) {
    return sqlite3_bind_blob64(statement, index, raw->bytes.data(), raw->bytes.size(), nullptr);
  }
  return sqlite3_bind_null(statement, index);
}

class SqliteDatabase final : public Database {
 public:
  explicit SqliteDatabase(File lock) : lock_(std::move(lock)) {}
  ~SqliteDatabase() override { sqlite3_close(handle_); }

  absl::Status Open(const std::filesystem::path& file) {
    if (sqlite3_open(file.c_str(), &handle_) != SQLITE_OK) return Error();
    // A backup tool may hold the file for a moment.
    sqlite3_busy_timeout(handle_, 5000);
    MILSERVE_RETURN_IF_ERROR(Execute("PRAGMA journal_mode = WAL"));
    return Execute("PRAGMA synchronous = FULL");
  }

  absl::StatusOr<Table> Query(const std::string& statement, const Parameters& parameters) override {
    const std::string sql = absl::StrReplaceAll(
        statement, {{"{now}", "CAST((julianday('now') - 2440587.5) * 86400000 AS INTEGER)"},
                    {"{bytes}", "BLOB"},
                    {"{skip_locked}", ""},
                    {"$", "?"}});
    const std::lock_guard lock(mutex_);
    sqlite3_stmt* prepared = nullptr;
    if (sqlite3_prepare_v2(handle_, sql.c_str(), -1, &prepared, nullptr) != SQLITE_OK)
      return Error();
    const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> owner(prepared,
                                                                           sqlite3_finalize);
    for (size_t i = 0; i < parameters.size(); ++i) {
      if (Bind(prepared, static_cast<int>(i + 1), parameters[i]) != SQLITE_OK) return Error();
    }
    Table rows;
    int code = SQLITE_OK;
    while ((code = sqlite3_step(prepared)) == SQLITE_ROW) {
      Row& row = rows.emplace_back();
      for (int column = 0; column < sqlite3_column_count(prepared); ++column) {
        const auto* cell = static_cast<const char*>(sqlite3_column_blob(prepared, column));
        row.cells.emplace_back(cell, cell + sqlite3_column_bytes(prepared, column));
      }
    }
    if (code != SQLITE_DONE) return Error();
    return rows;
  }

  absl::Status Transact(absl::FunctionRef<absl::Status(Sql&)> body) override {
    const std::lock_guard lock(mutex_);
    return RunTransaction(*this, "BEGIN IMMEDIATE", body);
  }

  bool shared() const override { return false; }

 private:
  absl::Status Error() const {
    const std::string message =
        absl::StrCat("the store's database failed: ", sqlite3_errmsg(handle_));
    switch (sqlite3_errcode(handle_)) {
      case SQLITE_FULL:
        return absl::ResourceExhaustedError(message);
      case SQLITE_CORRUPT:
      case SQLITE_NOTADB:
        return absl::DataLossError(message + "; restore it from a backup");
      case SQLITE_BUSY:
        return absl::UnavailableError(message);
      default:
        return absl::InternalError(message);
    }
  }

  File lock_;
  sqlite3* handle_ = nullptr;
  std::recursive_mutex mutex_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Database>> OpenSqlite(const std::filesystem::path& file) {
  MILSERVE_ASSIGN_OR_RETURN(File lock, File::Open(file.string() + ".lock", O_RDWR | O_CREAT));
  if (flock(lock.descriptor(), LOCK_EX | LOCK_NB) != 0) {
    return absl::FailedPreconditionError(
        absl::StrCat("another server is using the store ", file.parent_path().string(),
                     "; stop it, or share a store through --database"));
  }
  auto database = std::make_unique<SqliteDatabase>(std::move(lock));
  MILSERVE_RETURN_IF_ERROR(database->Open(file));
  return database;
}

}  // namespace milserve::server
