#include "server/store/sql/schema.h"

#include "core/base/status.h"
#include "milserve/v1/training.pb.h"
#include "server/store/sql/records.h"

namespace milserve::server {
namespace {

Migration CreateTables() {
  return {{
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
}

// Schema 1 did not record whether a training's version served. It is taken to have, unless it was
// not to be promoted, or its name is pinned to an older version.
absl::Status RecordWhichTrainingsServed(Sql& sql) {
  MILSERVE_ASSIGN_OR_RETURN(const Table rows,
                            sql.Query("SELECT sequence, request, job FROM jobs WHERE state = $1",
                                      {int64_t{v1::JOB_STATE_SUCCEEDED}}));
  for (const Row& row : rows) {
    const auto request = ParseStored<v1::CreateJobRequest>(row.cells[1]);
    auto job = ParseStored<v1::Job>(row.cells[2]);
    // A damaged record is reported when it is read, and must not keep the store shut.
    if (!request.ok() || !job.ok() || !request->has_train() || request->train().no_promote())
      continue;
    MILSERVE_ASSIGN_OR_RETURN(
        const uint64_t pinned,
        sql.QueryInt("SELECT pinned FROM model_names WHERE name = $1", {job->model().name()}));
    job->set_serving(pinned == 0 || pinned >= job->model().version());
    MILSERVE_RETURN_IF_ERROR(sql.Execute("UPDATE jobs SET job = $1 WHERE sequence = $2",
                                         {Bytes{job->SerializeAsString()}, row.Int(0)}));
  }
  return absl::OkStatus();
}

// The default recipe changed, and no evaluation may mix the folds of two recipes.
Migration RestartOpenJobs() {
  return {{
              "DELETE FROM results WHERE job IN (SELECT job FROM tasks)",
              // The part that writes the report comes back when the others are done.
              "DELETE FROM tasks WHERE part = (SELECT parts FROM jobs WHERE sequence = tasks.job)",
              "UPDATE tasks SET done = 0, millionths = 0, lease_end = 0, strikes = 0",
              // An older node that is still running can then claim nothing.
              "ALTER TABLE tasks RENAME COLUMN strikes TO open_attempts",
          },
          RecordWhichTrainingsServed};
}

absl::Status RecordTestedVersions(Sql& sql) {
  MILSERVE_ASSIGN_OR_RETURN(const Table rows, sql.Query("SELECT sequence, job FROM jobs"));
  for (const Row& row : rows) {
    const auto job = ParseStored<v1::Job>(row.cells[1]);
    if (!job.ok() || job->kind() != v1::JOB_KIND_TEST) continue;
    MILSERVE_RETURN_IF_ERROR(sql.Execute("UPDATE jobs SET tested = $1 WHERE sequence = $2",
                                         {job->model().name(), row.Int(0)}));
  }
  return absl::OkStatus();
}

Migration AddHistoryAndErasure() {
  return {
      {
          // A v1.ModelSignature, a v1.ModelCard and its data set, so that they outlive a damaged
          // file. NULL until ModelStore::DescribeOldVersions has read the file.
          "ALTER TABLE model_versions ADD COLUMN signature {bytes}",
          "ALTER TABLE model_versions ADD COLUMN card {bytes}",
          "ALTER TABLE model_versions ADD COLUMN dataset TEXT",
          // `cause` is a v1.ServingCause.
          R"(CREATE TABLE serving_changes (name TEXT NOT NULL, sequence BIGINT NOT NULL,
               version BIGINT NOT NULL, cause BIGINT NOT NULL, created BIGINT NOT NULL,
               rolled_back BIGINT NOT NULL, PRIMARY KEY (name, sequence)))",
          "CREATE INDEX serving_changes_by_version ON serving_changes (name, version, sequence)",
          // Versions are taken to have served in their order, up to the pinned one.
          R"(INSERT INTO serving_changes SELECT v.name, version, version, 0, created, 0
               FROM model_versions v JOIN model_names n ON n.name = v.name
               WHERE version = pinned OR (follows = 1 AND (pinned = 0 OR version < pinned)))",

          // The name of the model that the job tests, if it does.
          "ALTER TABLE jobs ADD COLUMN tested TEXT",
          "CREATE INDEX jobs_by_tested ON jobs (tested)",
          "CREATE INDEX jobs_by_dataset ON jobs (dataset)",
          // Those of the request have the part -1.
          R"(CREATE TABLE job_blobs (job BIGINT NOT NULL, part BIGINT NOT NULL,
               place BIGINT NOT NULL, file TEXT NOT NULL, PRIMARY KEY (job, part, place)))",
          "CREATE INDEX job_blobs_by_file ON job_blobs (file)",
          R"(CREATE TABLE workers (id TEXT PRIMARY KEY, memory BIGINT NOT NULL,
               lease_end BIGINT NOT NULL))",

          // Packs that may hold bags of a deleted data set. So far, any may.
          R"(CREATE TABLE packs_to_wipe (pack TEXT NOT NULL, dataset TEXT NOT NULL,
               PRIMARY KEY (pack, dataset)))",
          "INSERT INTO packs_to_wipe SELECT DISTINCT pack, '' FROM dataset_packs",
      },
      RecordTestedVersions};
}

Migration AddUploadersAndErasures() {
  return {{
      // What each caller last called a data set.
      R"(CREATE TABLE IF NOT EXISTS dataset_descriptions (dataset TEXT NOT NULL,
           caller TEXT NOT NULL, description {bytes} NOT NULL, PRIMARY KEY (dataset, caller)))",
      // Those whose end no caller has been told yet.
      "CREATE TABLE IF NOT EXISTS erasures (dataset TEXT PRIMARY KEY, scrubbed BIGINT NOT NULL)",
  }};
}

}  // namespace

std::span<const Migration> Migrations() {
  static const std::vector<Migration> kMigrations = {
      CreateTables(), RestartOpenJobs(), AddHistoryAndErasure(), AddUploadersAndErasures()};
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
      for (const char* statement : migration.statements)
        MILSERVE_RETURN_IF_ERROR(sql.Execute(statement));
      if (migration.edit_records != nullptr) MILSERVE_RETURN_IF_ERROR(migration.edit_records(sql));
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
