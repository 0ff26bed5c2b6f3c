#include <libpq-fe.h>
#include <poll.h>

#include <chrono>
#include <mutex>
#include <semaphore>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "core/base/status.h"
#include "server/store/sql/database.h"

namespace milserve::server {
namespace {

constexpr Oid kBytesType = 17;
constexpr Oid kIntegerType = 20;
constexpr Oid kTextType = 25;

using PgResult = std::unique_ptr<PGresult, decltype(&PQclear)>;

// It sets nothing that outlasts a transaction, so a pooler may give each to another session.
// For one thread at a time.
class Connection final : public Sql {
 public:
  static absl::StatusOr<std::unique_ptr<Connection>> Open(const std::string& uri) {
    // Later values win, so the URI may override these.
    const char* const keys[] = {"connect_timeout",
                                "tcp_user_timeout",
                                "keepalives_idle",
                                "application_name",
                                "target_session_attrs",
                                "dbname",
                                nullptr};
    const char* const values[] = {"3",          "10000",     "10",   "milserved",
                                  "read-write", uri.c_str(), nullptr};
    auto connection = std::make_unique<Connection>();
    connection->handle_ = PQconnectdbParams(keys, values, 1);
    if (!connection->IsAlive()) return connection->Error(nullptr);
    PQsetNoticeProcessor(connection->handle_, [](void*, const char*) {}, nullptr);
    return connection;
  }

  Connection() = default;
  ~Connection() override { PQfinish(handle_); }
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  // The first read takes a parting message from the server, and the second finds the end.
  bool IsAlive() const {
    return PQstatus(handle_) == CONNECTION_OK && PQconsumeInput(handle_) &&
           PQconsumeInput(handle_) && PQtransactionStatus(handle_) == PQTRANS_IDLE;
  }

  // Whether its server has refused a write, as a standby does.
  bool read_only() const { return read_only_; }

  // After an error or an exception it may not be alive. To close it then ends the transaction.
  absl::Status Transact(absl::FunctionRef<absl::Status(Sql&)> body) {
    // A node that freezes inside a transaction must not stop the others for long. The key of the
    // lock spells "milserve".
    absl::Status status = RunScript(R"(BEGIN ISOLATION LEVEL READ COMMITTED;
        SET LOCAL idle_in_transaction_session_timeout = '5s'; SET LOCAL statement_timeout = '60s';
        SELECT pg_advisory_xact_lock(7883951508302624357))");
    if (status.ok()) status = body(*this);
    // COMMIT would report success, and roll back.
    if (status.ok() && PQtransactionStatus(handle_) != PQTRANS_INTRANS)
      status = absl::InternalError("a statement of the transaction failed");
    if (status.ok()) return RunScript("COMMIT");
    if (PQtransactionStatus(handle_) != PQTRANS_ACTIVE) RunScript("ROLLBACK").IgnoreError();
    return status;
  }

  absl::Status KeepRoomToDelete() override { return absl::OkStatus(); }

  absl::StatusOr<Table> Query(const std::string& statement, const Parameters& parameters) override {
    const std::string sql = absl::StrReplaceAll(
        statement, {{"{now}", "CAST(extract(epoch FROM clock_timestamp()) * 1000 AS BIGINT)"},
                    {"{bytes}", "BYTEA"},
                    {"{skip_locked}", "FOR UPDATE SKIP LOCKED"}});
    const size_t count = parameters.size();
    std::vector<std::string> numbers(count);
    std::vector<Oid> types(count);
    std::vector<const char*> values(count);
    std::vector<int> lengths(count);
    std::vector<int> binary(count);
    for (size_t i = 0; i < count; ++i) {
      const std::string* value = std::get_if<std::string>(&parameters[i]);
      if (value != nullptr) types[i] = kTextType;
      if (const auto* number = std::get_if<int64_t>(&parameters[i])) {
        value = &(numbers[i] = absl::StrCat(*number));
        types[i] = kIntegerType;
      } else if (const auto* raw = std::get_if<Bytes>(&parameters[i])) {
        value = &raw->bytes;
        types[i] = kBytesType;
      }
      if (value == nullptr) continue;
      values[i] = value->c_str();
      lengths[i] = static_cast<int>(value->size());
      binary[i] = types[i] != kIntegerType;
    }
    if (!PQsendQueryParams(handle_, sql.c_str(), static_cast<int>(count), types.data(),
                           values.data(), lengths.data(), binary.data(), 0)) {
      return Error(nullptr);
    }
    MILSERVE_ASSIGN_OR_RETURN(const PgResult result, Await());
    Table rows(PQntuples(result.get()));
    for (int row = 0; row < PQntuples(result.get()); ++row) {
      for (int column = 0; column < PQnfields(result.get()); ++column) {
        rows[row].cells.push_back(Cell(result.get(), row, column));
      }
    }
    return rows;
  }

 private:
  absl::Status RunScript(const char* statements) {
    return PQsendQuery(handle_, statements) ? Await().status() : Error(nullptr);
  }

  // The last result of what was sent; an error is always the last. The time limit is kept here, so
  // that it needs no session and also holds if the server freezes.
  absl::StatusOr<PgResult> Await() {
    const auto end = std::chrono::steady_clock::now() + std::chrono::seconds(65);
    PgResult last(nullptr, PQclear);
    while (true) {
      while (PQisBusy(handle_)) {
        if (std::chrono::steady_clock::now() > end)
          return absl::UnavailableError("the database is not answering; try again later");
        // Not for long, since TLS may hold bytes that the socket no longer shows.
        pollfd socket = {.fd = PQsocket(handle_), .events = POLLIN, .revents = 0};
        poll(&socket, 1, 20);
        if (!PQconsumeInput(handle_)) return Error(nullptr);
      }
      PGresult* const next = PQgetResult(handle_);
      if (next == nullptr) break;
      last.reset(next);
    }
    const ExecStatusType state = PQresultStatus(last.get());
    if (state != PGRES_COMMAND_OK && state != PGRES_TUPLES_OK) return Error(last.get());
    return last;
  }

  static std::string Cell(const PGresult* result, int row, int column) {
    const char* const text = PQgetvalue(result, row, column);
    if (PQftype(result, column) != kBytesType) return text;
    size_t size = 0;
    const std::unique_ptr<unsigned char, decltype(&PQfreemem)> raw(
        PQunescapeBytea(reinterpret_cast<const unsigned char*>(text), &size), PQfreemem);
    if (raw == nullptr) throw std::bad_alloc();
    return {raw.get(), raw.get() + size};
  }

  absl::Status Error(const PGresult* result) {
    const char* const code = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const char* const primary = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    const absl::string_view cause =
        absl::StripAsciiWhitespace(primary ? primary : PQerrorMessage(handle_));
    const absl::string_view state = absl::NullSafeStringView(code);
    read_only_ = read_only_ || state == "25006";
    // No privilege, or no schema that the role may use.
    if (state == "42501" || state == "3F000") {
      return absl::FailedPreconditionError(absl::StrCat(
          "the store's database refused: ", cause, "; the role must be able to create tables, and ",
          "own those that milserved made. Since PostgreSQL 15 that takes a grant: as the owner of ",
          "the database, run GRANT USAGE, CREATE ON SCHEMA public TO \"", PQuser(handle_), "\""));
    }
    // Lost connections, shutdowns, timeouts, deadlocks and a standby that cannot write.
    bool passing = code == nullptr;
    for (const char* kind : {"08", "25", "40", "57"})
      passing = passing || absl::StartsWith(state, kind);
    if (passing)
      return absl::UnavailableError(
          absl::StrCat("the database is unavailable; try again later: ", cause));
    return {absl::StartsWith(state, "53") ? absl::StatusCode::kResourceExhausted
                                          : absl::StatusCode::kInternal,
            absl::StrCat("the store's database failed: ", cause)};
  }

  PGconn* handle_ = nullptr;
  bool read_only_ = false;
};

class PostgresDatabase final : public Database {
 public:
  explicit PostgresDatabase(std::string uri) : uri_(std::move(uri)) {
    // No allocation may fail once a transaction has committed.
    idle_.reserve(kConnections);
  }

  absl::StatusOr<Table> Query(const std::string& statement, const Parameters& parameters) override {
    Table rows;
    MILSERVE_RETURN_IF_ERROR(WithConnection([&](Sql& sql) {
      MILSERVE_ASSIGN_OR_RETURN(rows, sql.Query(statement, parameters));
      return absl::OkStatus();
    }));
    return rows;
  }

  absl::Status Transact(absl::FunctionRef<absl::Status(Sql&)> body) override {
    return WithConnection([&](Connection& connection) { return connection.Transact(body); });
  }

  bool shared() const override { return true; }

  // The database's disk and log are its administrator's.
  absl::Status KeepRoomToDelete() override { return absl::OkStatus(); }
  absl::Status ClearLog() override { return absl::OkStatus(); }
  absl::Status Scrub() override {
    return absl::FailedPreconditionError(
        "PostgreSQL keeps deleted rows in its files until VACUUM FULL, and in its write-ahead log "
        "until that is recycled; ask its administrator");
  }

 private:
  static constexpr int kConnections = 6;

  absl::Status WithConnection(absl::FunctionRef<absl::Status(Connection&)> use) {
    if (!slots_.try_acquire_for(std::chrono::seconds(10))) {
      return absl::UnavailableError("the database is not answering; try again later");
    }
    const absl::Cleanup release = [this] { slots_.release(); };
    return WithoutExceptions([&] {
      std::unique_ptr<Connection> connection = TakeIdle();
      absl::Status status;
      // After a failover, the write goes once more to whichever server now takes writes.
      for (int attempt = 0; attempt < 2; ++attempt) {
        if (connection == nullptr) {
          MILSERVE_ASSIGN_OR_RETURN(connection, Connection::Open(uri_));
        }
        status = use(*connection);
        const std::lock_guard lock(mutex_);
        if (!connection->read_only()) {
          if (connection->IsAlive()) idle_.push_back(std::move(connection));
          break;
        }
        connection.reset();
        idle_.clear();
      }
      return status;
    });
  }

  std::unique_ptr<Connection> TakeIdle() {
    const std::lock_guard lock(mutex_);
    while (!idle_.empty()) {
      std::unique_ptr<Connection> connection = std::move(idle_.back());
      idle_.pop_back();
      if (connection->IsAlive()) return connection;
    }
    return nullptr;
  }

  std::string uri_;
  std::counting_semaphore<kConnections> slots_{kConnections};
  std::mutex mutex_;
  std::vector<std::unique_ptr<Connection>> idle_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Database>> OpenPostgres(const std::string& uri) {
  const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> parsed(
      PQconninfoParse(uri.c_str(), nullptr), PQconninfoFree);
  if (parsed == nullptr)
    return Invalid("--database must look like postgresql://USER:PASSWORD@HOST:PORT/NAME");
  return std::make_unique<PostgresDatabase>(uri);
}

}  // namespace milserve::server
