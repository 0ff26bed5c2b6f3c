#include "server/store/store.h"

#include <fcntl.h>

#include <algorithm>
#include <set>

#include "absl/strings/ascii.h"
#include "core/base/status.h"
#include "server/store/schema.h"

namespace milserve::server {
namespace {

constexpr char kReferences[] =
    "SELECT record AS blob FROM datasets UNION ALL SELECT pack FROM dataset_packs UNION ALL SELECT "
    "file FROM model_versions";

constexpr char kSqliteFile[] = "metadata.sqlite";
constexpr const char* kPlainFiles[] = {"identity",
                                       kSqliteFile,
                                       "metadata.sqlite.lock",
                                       "metadata.sqlite-wal",
                                       "metadata.sqlite-shm",
                                       "metadata.sqlite-journal"};

// False for a folder such as /tmp or a project's, which is not ours to close.
bool HoldsOnlyAStore(const std::filesystem::path& folder) {
  namespace fs = std::filesystem;
  std::error_code error;
  if ((fs::status(folder, error).permissions() & fs::perms::sticky_bit) != fs::perms::none)
    return false;
  for (fs::directory_iterator entry(folder, error); !error && entry != end(entry);
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (name != "blobs" && name != "incoming" && name != "lost+found" &&
        std::ranges::count(kPlainFiles, name) == 0) {
      return false;
    }
  }
  return true;
}

// Comes before SQLite opens its file, since it gives its other files the same permissions.
absl::Status RestrictFolder(const std::filesystem::path& folder, const StoreAccess& access,
                            bool with_sqlite) {
  if (HoldsOnlyAStore(folder)) access.Apply(folder / ".");
  if (with_sqlite) {
    for (const char* name : {kSqliteFile, "metadata.sqlite.lock"})
      MILSERVE_RETURN_IF_ERROR(File::Open(folder / name, O_RDONLY | O_CREAT).status());
  }
  for (const char* name : kPlainFiles) access.Apply(folder / name);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::unique_ptr<Store>> Store::Open(const std::filesystem::path& folder,
                                                   const std::string& database_uri) {
  MILSERVE_ASSIGN_OR_RETURN(const StoreAccess access,
                            StoreAccess::OfFolder(folder, !database_uri.empty()));
  MILSERVE_RETURN_IF_ERROR(RestrictFolder(folder, access, database_uri.empty()));
  MILSERVE_ASSIGN_OR_RETURN(Blobs blobs, Blobs::Open(folder, access));
  MILSERVE_ASSIGN_OR_RETURN(
      std::unique_ptr<Database> database,
      database_uri.empty() ? OpenSqlite(folder / kSqliteFile) : OpenPostgres(database_uri));
  MILSERVE_RETURN_IF_ERROR(Migrate(*database));
  std::unique_ptr<Store> store(new Store(std::move(database), std::move(blobs)));
  MILSERVE_RETURN_IF_ERROR(store->Pair(folder));
  if (!store->database_->shared()) MILSERVE_RETURN_IF_ERROR(store->tasks().ForgetWorkers());
  return store;
}

// Under the wrong database, every blob would look like garbage and be collected.
absl::Status Store::Pair(const std::filesystem::path& folder) const {
  MILSERVE_RETURN_IF_ERROR(database_->Transact([](Sql& sql) {
    return sql.Execute("INSERT INTO identity SELECT $1 WHERE NOT EXISTS (SELECT 1 FROM identity)",
                       {RandomId()});
  }));
  return database_->Transact([&](Sql& sql) {
    MILSERVE_ASSIGN_OR_RETURN(const Table rows, sql.Query("SELECT id FROM identity"));
    const std::string& id = rows.front().cells[0];
    const absl::StatusOr<std::string> marked = ReadFile(folder / "identity", 64);
    if (marked.ok() && absl::StripAsciiWhitespace(*marked) == id) return absl::OkStatus();
    if (!marked.ok() && !absl::IsNotFound(marked.status())) return marked.status();
    MILSERVE_ASSIGN_OR_RETURN(const Table used, sql.Query(absl::StrCat(kReferences, " LIMIT 1")));
    if (marked.ok() || !used.empty() || !blobs_.ListOlderThan(std::chrono::hours(-24)).empty()) {
      return absl::FailedPreconditionError(
          absl::StrCat("the folder ", folder.string(),
                       " and the database belong to different stores; check --store and "
                       "--database, or restore both from one backup"));
    }
    MILSERVE_ASSIGN_OR_RETURN(const BlobWriter writer, blobs_.Begin());
    MILSERVE_RETURN_IF_ERROR(writer.Write(id + "\n"));
    return writer.Commit(folder / "identity");
  });
}

absl::Status Store::CollectGarbage(std::chrono::milliseconds grace) const {
  blobs_.RemoveAbandoned(grace);
  const std::vector<std::string> old = blobs_.ListOlderThan(grace);
  MILSERVE_ASSIGN_OR_RETURN(const Table rows, database_->Query(kReferences));
  std::set<std::string> referenced;
  for (const Row& row : rows) referenced.insert(row.cells[0]);
  for (const std::string& name : old) {
    if (referenced.contains(name)) continue;
    // A writer checks for its blob in its own transaction, so one of the two sees the other.
    MILSERVE_RETURN_IF_ERROR(database_->Transact([&](Sql& sql) {
      MILSERVE_ASSIGN_OR_RETURN(
          const int64_t uses,
          sql.QueryInt(absl::StrCat("SELECT COUNT(*) FROM (", kReferences, ") r WHERE blob = $1"),
                       {name}));
      if (uses == 0) blobs_.RemoveIfOlderThan(name, grace);
      return absl::OkStatus();
    }));
  }
  return absl::OkStatus();
}

}  // namespace milserve::server
