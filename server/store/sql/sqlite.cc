#include <fcntl.h>
#include <sqlite3.h>
#include <sys/file.h>

#include <algorithm>
#include <mutex>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_replace.h"
#include "core/base/status.h"
#include "server/store/files/file.h"
#include "server/store/files/reserve.h"
#include "server/store/sql/database.h"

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

// For one thread at a time.
class SqliteConnection final : public Sql {
 public:
  explicit SqliteConnection(File reserve) : reserve_(std::move(reserve)) {}
  ~SqliteConnection() override { sqlite3_close(handle_); }
  SqliteConnection(const SqliteConnection&) = delete;
  SqliteConnection& operator=(const SqliteConnection&) = delete;

  absl::Status Open(const std::filesystem::path& file, bool on_network) {
    if (sqlite3_open(file.c_str(), &handle_) != SQLITE_OK) return Error();
    WaitForReaders(true);
    // VACUUM copies the database, and the store's disk may be the only one that is encrypted.
    const std::unique_ptr<char, decltype(&sqlite3_free)> pragma(
        sqlite3_mprintf("PRAGMA temp_store_directory = %Q",
                        std::filesystem::absolute(file).parent_path().c_str()),
        sqlite3_free);
    if (sqlite3_exec(handle_, pragma.get(), nullptr, nullptr, nullptr) != SQLITE_OK) return Error();
    // A write-ahead log relies on shared memory, which a network does not keep coherent.
    const std::string mode = on_network ? "delete" : "wal";
    return MakingRoom([&] {
      MILSERVE_RETURN_IF_ERROR(Execute("PRAGMA synchronous = EXTRA"));
      MILSERVE_RETURN_IF_ERROR(Execute("PRAGMA secure_delete = ON"));
      MILSERVE_ASSIGN_OR_RETURN(const Table set, Query("PRAGMA journal_mode = " + mode, {}));
      if (!on_network || set.at(0).cells[0] == mode) return absl::OkStatus();
      return absl::FailedPreconditionError(
          "the store is on a network file system, and its database cannot leave WAL mode, which is "
          "not safe there; close the other programs that use it");
    });
  }

  absl::StatusOr<Table> Query(const std::string& statement, const Parameters& parameters) override {
    MILSERVE_RETURN_IF_ERROR(CheckTransaction());
    const std::string sql = absl::StrReplaceAll(
        statement, {{"{now}", "CAST((julianday('now') - 2440587.5) * 86400000 AS INTEGER)"},
                    {"{bytes}", "BLOB"},
                    {"{skip_locked}", ""},
                    {"$", "?"}});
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
        if (cell == nullptr && sqlite3_errcode(handle_) == SQLITE_NOMEM) return Error();
        row.cells.emplace_back(cell, cell + sqlite3_column_bytes(prepared, column));
      }
    }
    if (code != SQLITE_DONE) return Error();
    return rows;
  }

  absl::Status KeepRoomToDelete() override {
    adds_ = true;
    absl::Status status = FillReserve();
    disk_full_ = disk_full_ || absl::IsResourceExhausted(status);
    return status;
  }

  absl::Status Transact(absl::FunctionRef<absl::Status(Sql&)> body) {
    const absl::Cleanup end = [this] {
      transacting_ = false;
      RollBack();
    };
    MILSERVE_RETURN_IF_ERROR(Execute("BEGIN IMMEDIATE"));
    transacting_ = true;
    MILSERVE_RETURN_IF_ERROR(body(*this));
    return Execute("COMMIT");
  }

  // A backup tool may hold the file for a moment.
  void WaitForReaders(bool wait) { sqlite3_busy_timeout(handle_, wait ? 5000 : 0); }

  absl::Status ClearLog() {
    const int code =
        sqlite3_wal_checkpoint_v2(handle_, nullptr, SQLITE_CHECKPOINT_TRUNCATE, nullptr, nullptr);
    return code == SQLITE_OK ? absl::OkStatus() : Error();
  }

  // Runs `step`. On a full disk it runs it again with the space of the log, and then, unless it
  // adds what users store, with that of the reserve.
  absl::Status MakingRoom(absl::FunctionRef<absl::Status()> step) {
    absl::Status status;
    const auto lacks_room = [&] {
      disk_full_ = adds_ = false;
      status = WithoutExceptions(step);
      return !status.ok() && disk_full_;
    };
    if (!lacks_room()) return status;
    ClearLog().IgnoreError();
    if (!lacks_room() || adds_) return status;
    // A little at a time, since whatever filled the disk may take what is freed.
    for (uint64_t bytes = 64 << 10; reserve_.Release(bytes); bytes *= 4) {
      ClearLog().IgnoreError();
      if (!lacks_room() || adds_) break;
    }
    ClearLog().IgnoreError();
    TopUpReserve();
    return status;
  }

  void TopUpReserve() {
    WithoutExceptions([this] { return FillReserve(); }).IgnoreError();
  }

 private:
  // A transaction writes each page to the log at most once.
  absl::Status FillReserve() {
    constexpr int64_t kMiB = 1 << 20;
    MILSERVE_ASSIGN_OR_RETURN(
        const int64_t used,
        QueryInt("SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, "
                 "pragma_freelist_count, pragma_page_size"));
    return reserve_.Hold(std::min<int64_t>(used / kMiB + 2, 256) * kMiB);
  }

  bool IsInTransaction() const { return sqlite3_get_autocommit(handle_) == 0; }

  void RollBack() {
    if (IsInTransaction()) sqlite3_exec(handle_, "ROLLBACK", nullptr, nullptr, nullptr);
  }

  // SQLite ends a transaction by itself after some errors, and a rollback can fail for lack of
  // memory. No statement may then run outside its transaction, or inside another.
  absl::Status CheckTransaction() {
    if (!transacting_) RollBack();
    if (transacting_ == IsInTransaction()) return absl::OkStatus();
    return absl::UnavailableError(
        "the store's database is undoing a failed transaction; try again later");
  }

  absl::Status Error() {
    const std::string message =
        absl::StrCat("the store's database failed: ", sqlite3_errmsg(handle_));
    const int code = sqlite3_errcode(handle_);
    const int cause = code == SQLITE_IOERR ? sqlite3_system_errno(handle_) : 0;
    if (code == SQLITE_FULL || cause == ENOSPC || cause == EDQUOT ||
        sqlite3_extended_errcode(handle_) == SQLITE_IOERR_SHMSIZE) {
      disk_full_ = true;
      return absl::ResourceExhaustedError(message + "; free space on the server's store");
    }
    switch (code) {
      case SQLITE_NOMEM:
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

  Reserve reserve_;
  sqlite3* handle_ = nullptr;
  bool transacting_ = false;
  // Of the step that MakingRoom runs.
  bool disk_full_ = false;
  bool adds_ = false;
};

class SqliteDatabase final : public Database {
 public:
  SqliteDatabase(File lock, File reserve)
      : lock_(std::move(lock)), connection_(std::move(reserve)) {}

  absl::Status Open(const std::filesystem::path& file) {
    return connection_.Open(file, IsOnNetwork(lock_));
  }

  absl::StatusOr<Table> Query(const std::string& statement, const Parameters& parameters) override {
    Table rows;
    MILSERVE_RETURN_IF_ERROR(Run([&] {
      MILSERVE_ASSIGN_OR_RETURN(rows, connection_.Query(statement, parameters));
      return absl::OkStatus();
    }));
    return rows;
  }

  absl::Status KeepRoomToDelete() override {
    const std::lock_guard lock(mutex_);
    return WithoutExceptions([this] { return connection_.KeepRoomToDelete(); });
  }

  absl::Status Transact(absl::FunctionRef<absl::Status(Sql&)> body) override {
    return Run([&] { return connection_.Transact(body); });
  }

  bool shared() const override { return false; }

  absl::Status ClearLog() override {
    return Run([this] {
      MILSERVE_RETURN_IF_ERROR(connection_.ClearLog());
      connection_.TopUpReserve();
      return absl::OkStatus();
    });
  }

  // Deleted rows are overwritten at once, but a page can hold a stale copy of a row that moved.
  absl::Status Scrub() override {
    const std::lock_guard lock(mutex_);
    connection_.WaitForReaders(false);
    const auto clear_log = [this] { return connection_.ClearLog(); };
    // Beside a reader, a VACUUM would only add a copy of the database to the log.
    absl::Status status = connection_.MakingRoom(clear_log);
    if (!absl::IsUnavailable(status)) {
      const absl::Status rewritten =
          connection_.MakingRoom([this] { return connection_.Execute("VACUUM"); });
      status = connection_.MakingRoom(clear_log);
      status.Update(rewritten);
      connection_.TopUpReserve();
    }
    connection_.WaitForReaders(true);
    return Within(status, "the database's files may still hold pieces of the deleted rows");
  }

 private:
  absl::Status Run(absl::FunctionRef<absl::Status()> step) {
    const std::lock_guard lock(mutex_);
    return connection_.MakingRoom(step);
  }

  File lock_;
  std::mutex mutex_;
  SqliteConnection connection_;
};

absl::StatusOr<File> LockStore(const std::filesystem::path& file) {
  MILSERVE_ASSIGN_OR_RETURN(File lock, File::Open(file.string() + ".lock", O_RDWR | O_CREAT));
  if (flock(lock.descriptor(), LOCK_EX | LOCK_NB) == 0) return lock;
  const int error = errno;
  if (error == EWOULDBLOCK) {
    return absl::FailedPreconditionError(
        absl::StrCat("another server is using the store ", file.parent_path().string(),
                     "; stop it, or share a store through --database"));
  }
  return absl::FailedPreconditionError(absl::StrCat(
      FileError(error, "lock", lock.path()).message(),
      "; SQLite is not safe without locks, so mount the file system with them, put --store on a "
      "local disk, or use PostgreSQL with --database"));
}

}  // namespace

absl::StatusOr<std::unique_ptr<Database>> OpenSqlite(const std::filesystem::path& file) {
  MILSERVE_ASSIGN_OR_RETURN(File lock, LockStore(file));
  MILSERVE_ASSIGN_OR_RETURN(
      File reserve, File::OpenRegular(file.string() + ".reserve", O_RDWR | O_CREAT | O_NOFOLLOW));
  auto database = std::make_unique<SqliteDatabase>(std::move(lock), std::move(reserve));
  MILSERVE_RETURN_IF_ERROR(database->Open(file));
  return database;
}

}  // namespace milserve::server
