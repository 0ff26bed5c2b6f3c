#include "server/store/schema.h"

#include "core/base/status.h"

namespace milserve::server {

std::span<const Migration> Migrations() {
  static const std::vector<Migration> kMigrations = {{
      "CREATE TABLE identity (id TEXT NOT NULL)",

      // `summary` is a v1.Dataset, and `record` names a blob with a store.DatasetRecord.
      R"(CREATE TABLE datasets (id TEXT PRIMARY KEY, sequence BIGINT NOT NULL UNIQUE,
           record TEXT NOT NULL, summary {bytes} NOT NULL))",
      R"(CREATE TABLE dataset_packs (dataset TEXT NOT NULL, pack TEXT NOT NULL,
           PRIMARY KEY (dataset, pack)))",
      "CREATE INDEX dataset_packs_by_pack ON dataset_packs (pack)",
      // `content` is a bag's SHA-256 followed by its element type.
      R"(CREATE TABLE features (content {bytes} PRIMARY KEY, pack TEXT NOT NULL,
           start BIGINT NOT NULL, size BIGINT NOT NULL))",
      "CREATE INDEX features_by_pack ON features (pack)",

      // A name's row outlives its versions, so that their numbers are never reused.
      R"(CREATE TABLE model_names (name TEXT PRIMARY KEY, last_version BIGINT NOT NULL,
           pinned BIGINT NOT NULL))",
      R"(CREATE TABLE model_versions (name TEXT NOT NULL, version BIGINT NOT NULL,
           digest TEXT NOT NULL, file TEXT NOT NULL, size BIGINT NOT NULL, job TEXT NOT NULL,
           follows BIGINT NOT NULL, created BIGINT NOT NULL, PRIMARY KEY (name, version)))",

      // `request` is a v1.CreateJobRequest and `job` a v1.Job. `state` is QUEUED until it ends.
      R"(CREATE TABLE jobs (sequence BIGINT PRIMARY KEY, id TEXT NOT NULL UNIQUE,
           request_id {bytes} UNIQUE, dataset TEXT NOT NULL, state BIGINT NOT NULL,
           parts BIGINT NOT NULL, request {bytes} NOT NULL, job {bytes} NOT NULL, report {bytes}))",
      "CREATE INDEX jobs_by_state ON jobs (state)",
      // The parts of open jobs. `strikes` counts attempts that neither ended nor were handed back.
      R"(CREATE TABLE tasks (job BIGINT NOT NULL, part BIGINT NOT NULL, memory BIGINT NOT NULL,
           attempt BIGINT NOT NULL DEFAULT 0, strikes BIGINT NOT NULL DEFAULT 0,
           lease_end BIGINT NOT NULL DEFAULT 0, millionths BIGINT NOT NULL DEFAULT 0,
           done BIGINT NOT NULL DEFAULT 0, PRIMARY KEY (job, part)))",
      // `result` is a v1.SplitResult.
      R"(CREATE TABLE results (job BIGINT NOT NULL, part BIGINT NOT NULL, result {bytes} NOT NULL,
           PRIMARY KEY (job, part)))",
  }};
  return kMigrations;
}

absl::Status Migrate(Database& database, std::span<const Migration> migrations) {
  return database.Transact([&](Sql& sql) {
    MILSERVE_RETURN_IF_ERROR(sql.Execute(
        "CREATE TABLE IF NOT EXISTS counters (name TEXT PRIMARY KEY, value BIGINT NOT NULL)"));
    MILSERVE_ASSIGN_OR_RETURN(const size_t version, ReadCounter(sql, "schema_version"));
    if (version > migrations.size()) {
      return absl::FailedPreconditionError(absl::StrCat("the store has schema version ", version,
                                                        ", but this milserved knows only up to ",
                                                        migrations.size(), "; upgrade it"));
    }
    for (const Migration& migration : migrations.subspan(version)) {
      for (const char* statement : migration) MILSERVE_RETURN_IF_ERROR(sql.Execute(statement));
      MILSERVE_RETURN_IF_ERROR(Increment(sql, "schema_version").status());
    }
    return absl::OkStatus();
  });
}

absl::StatusOr<int64_t> Increment(Sql& sql, const std::string& counter) {
  return sql.QueryInt(
      "INSERT INTO counters VALUES ($1, 1) ON CONFLICT (name) DO UPDATE SET value = counters.value "
      "+ 1 RETURNING value",
      {counter});
}

absl::StatusOr<int64_t> ReadCounter(Sql& sql, const std::string& counter) {
  return sql.QueryInt("SELECT value FROM counters WHERE name = $1", {counter});
}

}  // namespace milserve::server
