#include <libpq-fe.h>

#include <mutex>
#include <semaphore>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "core/base/status.h"
#include "server/store/database.h"

namespace milserve::server {
namespace {

constexpr Oid kBytesType = 17;
constexpr Oid kIntegerType = 20;
constexpr Oid kTextType = 25;

// For one thread at a time.
class Connection final : public Sql {
 public:
  static absl::StatusOr<std::unique_ptr<Connection>> Open(const std::string& uri) {
    // Later values win, so the URI may override these.
    const char* const keys[] = {"connect_timeout",  "tcp_user_timeout", "keepalives_idle",
                                "application_name", "dbname",           nullptr};
    const char* const values[] = {"3", "10000", "10", "milserved", uri.c_str(), nullptr};
    auto connection = std::make_unique<Connection>(PQconnectdbParams(keys, values, 1));
    if (!connection->IsAlive()) return connection->Error(nullptr);
    PQsetNoticeProcessor(connection->handle_, [](void*, const char*) {}, nullptr);
    // A node that freezes inside a transaction must not stop the others for long.
    MILSERVE_RETURN_IF_ERROR(connection->Execute("SET idle_in_transaction_session_timeout = '5s'"));
    MILSERVE_RETURN_IF_ERROR(connection->Execute("SET statement_timeout = '60s'"));
    return connection;
  }

  explicit Connection(PGconn* handle) : handle_(handle) {}
  ~Connection() override { PQfinish(handle_); }
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  // The first read takes a parting message from the server, and the second finds the end.
  bool IsAlive() const {
    return PQstatus(handle_) == CONNECTION_OK && PQconsumeInput(handle_) &&
           PQconsumeInput(handle_) && PQtransactionStatus(handle_) == PQTRANS_IDLE;
  }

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
    const std::unique_ptr<PGresult, decltype(&PQclear)> result(
        PQexecParams(handle_, sql.c_str(), static_cast<int>(count), types.data(), values.data(),
                     lengths.data(), binary.data(), 0),
        PQclear);
    const ExecStatusType state = PQresultStatus(result.get());
    if (state != PGRES_COMMAND_OK && state != PGRES_TUPLES_OK) return Error(result.get());
    Table rows(PQntuples(result.get()));
    for (int row = 0; row < PQntuples(result.get()); ++row) {
      for (int column = 0; column < PQnfields(result.get()); ++column) {
        rows[row].cells.push_back(Cell(result.get(), row, column));
      }
    }
    return rows;
  }

 private:
  static std::string Cell(const PGresult* result, int row, int column) {
    const char* const text = PQgetvalue(result, row, column);
    if (PQftype(result, column) != kBytesType) return text;
    size_t size = 0;
    const std::unique_ptr<unsigned char, decltype(&PQfreemem)> raw(
        PQunescapeBytea(reinterpret_cast<const unsigned char*>(text), &size), PQfreemem);
    return {raw.get(), raw.get() + size};
  }

  absl::Status Error(const PGresult* result) const {
    const char* const code = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const char* const primary = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    const absl::string_view cause =
        absl::StripAsciiWhitespace(primary ? primary : PQerrorMessage(handle_));
    // Lost connections, shutdowns, timeouts, deadlocks and a standby that cannot write.
    bool passing = code == nullptr;
    for (const char* kind : {"08", "25", "40", "57"})
      passing = passing || absl::StartsWith(code, kind);
    if (passing)
      return absl::UnavailableError(
          absl::StrCat("the database is unavailable; try again later: ", cause));
    return {absl::StartsWith(code, "53") ? absl::StatusCode::kResourceExhausted
                                         : absl::StatusCode::kInternal,
            absl::StrCat("the store's database failed: ", cause)};
  }

  PGconn* handle_;
};

class PostgresDatabase final : public Database {
 public:
  explicit PostgresDatabase(std::string uri) : uri_(std::move(uri)) {}

  absl::StatusOr<Table> Query(const std::string& statement, const Parameters& parameters) override {
    Table rows;
    MILSERVE_RETURN_IF_ERROR(WithConnection([&](Sql& sql) {
      MILSERVE_ASSIGN_OR_RETURN(rows, sql.Query(statement, parameters));
      return absl::OkStatus();
    }));
    return rows;
  }

  absl::Status Transact(absl::FunctionRef<absl::Status(Sql&)> body) override {
    return WithConnection([&](Sql& connection) {
      return RunTransaction(connection, "BEGIN ISOLATION LEVEL READ COMMITTED", [&](Sql& sql) {
        // The key spells "milserve".
        MILSERVE_RETURN_IF_ERROR(sql.Execute("SELECT pg_advisory_xact_lock(7883951508302624357)"));
        return body(sql);
      });
    });
  }

  bool shared() const override { return true; }

 private:
  static constexpr int kConnections = 6;

  absl::Status WithConnection(absl::FunctionRef<absl::Status(Sql&)> use) {
    if (!slots_.try_acquire_for(std::chrono::seconds(10))) {
      return absl::UnavailableError("the database is not answering; try again later");
    }
    const absl::Cleanup release = [this] { slots_.release(); };
    std::unique_ptr<Connection> connection = TakeIdle();
    if (connection == nullptr) {
      MILSERVE_ASSIGN_OR_RETURN(connection, Connection::Open(uri_));
    }
    absl::Status status = use(*connection);
    const std::lock_guard lock(mutex_);
    idle_.push_back(std::move(connection));
    return status;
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
