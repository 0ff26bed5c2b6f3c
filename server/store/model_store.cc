#include "server/store/model_store.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "core/base/status.h"
#include "core/model/model_file.h"
#include "server/store/records.h"
#include "server/store/schema.h"

namespace milserve::server {
namespace {

constexpr char kGeneration[] = "models";

// Of one name, or of all if it is empty. By name, then number.
absl::StatusOr<std::vector<StoredVersion>> ReadVersions(Sql& sql, const std::string& name) {
  MILSERVE_ASSIGN_OR_RETURN(const Table rows, sql.Query(R"(
      SELECT v.name, v.version, digest, file, size, job, created, pinned,
             (SELECT MAX(version) FROM model_versions f WHERE f.name = v.name AND follows = 1)
      FROM model_versions v JOIN model_names n ON n.name = v.name
      WHERE $1 = '' OR v.name = $1 ORDER BY v.name, v.version)",
                                                        {name}));
  std::vector<StoredVersion> versions;
  for (const Row& row : rows) {
    v1::ModelVersion version;
    version.mutable_id()->set_name(row.cells[0]);
    version.mutable_id()->set_version(row.Int(1));
    version.mutable_id()->set_digest(row.cells[2]);
    version.set_file_bytes(row.Int(4));
    version.set_job_id(row.cells[5]);
    *version.mutable_create_time() = ToTimestamp(row.Int(6));
    version.set_pinned(row.Int(1) == row.Int(7));
    version.set_serving(row.Int(1) == (row.Int(7) > 0 ? row.Int(7) : row.Int(8)));
    versions.push_back({std::move(version), row.cells[3]});
  }
  return versions;
}

// The one that `ref` numbers, or else all of its name. NotFound if there is none.
absl::StatusOr<std::vector<StoredVersion>> Matching(Sql& sql, const v1::ModelRef& ref) {
  MILSERVE_RETURN_IF_ERROR(CheckModelName(ref.name()));
  MILSERVE_ASSIGN_OR_RETURN(std::vector<StoredVersion> versions, ReadVersions(sql, ref.name()));
  std::erase_if(versions, [&](const StoredVersion& stored) {
    return ref.version() != 0 && stored.version.id().version() != ref.version();
  });
  if (versions.empty()) return NoSuchModel(ref);
  return versions;
}

absl::Status SetPin(Sql& sql, const std::string& name, uint64_t version) {
  MILSERVE_RETURN_IF_ERROR(sql.Execute("UPDATE model_names SET pinned = $1 WHERE name = $2",
                                       {static_cast<int64_t>(version), name}));
  return Increment(sql, kGeneration).status();
}

}  // namespace

absl::Status CheckModelName(const std::string& name) {
  const auto allowed = [](char c) {
    return absl::ascii_isalnum(c) || c == '.' || c == '_' || c == '-';
  };
  if (name.size() <= 128 && absl::ascii_isalnum(name[0]) && std::ranges::all_of(name, allowed))
    return absl::OkStatus();
  return Invalid("'", name,
                 "' is not a model name; use 1 to 128 letters, digits, '.', '_' and '-', starting "
                 "with a letter or digit");
}

absl::Status NoSuchModel(const v1::ModelRef& ref) {
  return absl::NotFoundError(absl::StrCat(
      ref.version() == 0 ? "no model is served under the name"
                         : absl::StrCat("there is no version ", ref.version(), " of model"),
      " '", ref.name(), "'; `milserve models list` shows what there is"));
}

absl::StatusOr<StagedModel> ModelStore::Stage(const std::string& name, bool follows,
                                              const std::string& file) const {
  MILSERVE_RETURN_IF_ERROR(CheckModelName(name));
  MILSERVE_ASSIGN_OR_RETURN(const OpenedModel opened, ReadModelFile(file));
  MILSERVE_ASSIGN_OR_RETURN(std::string blob, blobs_.Put(file));
  return StagedModel{name, follows, opened.digest, std::move(blob),
                     static_cast<int64_t>(file.size())};
}

absl::StatusOr<v1::ModelId> ModelStore::Publish(Sql& sql, const StagedModel& model,
                                                const std::string& job_id) const {
  MILSERVE_RETURN_IF_ERROR(blobs_.CheckPresent(model.blob));
  MILSERVE_ASSIGN_OR_RETURN(const int64_t version, sql.QueryInt(R"(
      INSERT INTO model_names VALUES ($1, 1, 0)
      ON CONFLICT (name) DO UPDATE SET last_version = model_names.last_version + 1 RETURNING last_version)",
                                                                {model.name}));
  MILSERVE_RETURN_IF_ERROR(
      sql.Execute("INSERT INTO model_versions VALUES ($1, $2, $3, $4, $5, $6, $7, {now})",
                  {model.name, version, model.digest, model.blob, model.bytes, job_id,
                   int64_t{model.follows}}));
  MILSERVE_RETURN_IF_ERROR(Increment(sql, kGeneration).status());
  v1::ModelId id;
  id.set_name(model.name);
  id.set_version(version);
  id.set_digest(model.digest);
  return id;
}

absl::StatusOr<v1::ModelId> ModelStore::Publish(const StagedModel& model) const {
  v1::ModelId id;
  MILSERVE_RETURN_IF_ERROR(database_.Transact([&](Sql& sql) {
    MILSERVE_ASSIGN_OR_RETURN(id, Publish(sql, model, ""));
    return absl::OkStatus();
  }));
  return id;
}

absl::StatusOr<int64_t> ModelStore::Generation() const {
  return ReadCounter(database_, kGeneration);
}

absl::StatusOr<std::vector<StoredVersion>> ModelStore::List() const {
  return ReadVersions(database_, "");
}

absl::StatusOr<StoredVersion> ModelStore::Find(const v1::ModelRef& ref) const {
  MILSERVE_ASSIGN_OR_RETURN(const std::vector<StoredVersion> versions, Matching(database_, ref));
  for (const StoredVersion& stored : versions) {
    if (ref.version() != 0 || stored.version.serving()) return stored;
  }
  return NoSuchModel(ref);
}

absl::StatusOr<uint64_t> ModelStore::Pin(const v1::ModelRef& ref) const {
  uint64_t version = 0;
  MILSERVE_RETURN_IF_ERROR(database_.Transact([&](Sql& sql) {
    MILSERVE_ASSIGN_OR_RETURN(const std::vector<StoredVersion> versions, Matching(sql, ref));
    version = versions.back().version.id().version();
    return SetPin(sql, ref.name(), version);
  }));
  return version;
}

absl::Status ModelStore::Unpin(const std::string& name) const {
  v1::ModelRef ref;
  ref.set_name(name);
  return database_.Transact([&](Sql& sql) {
    MILSERVE_RETURN_IF_ERROR(Matching(sql, ref).status());
    return SetPin(sql, name, 0);
  });
}

absl::StatusOr<std::vector<uint64_t>> ModelStore::Delete(const v1::ModelRef& ref) const {
  std::vector<uint64_t> deleted;
  MILSERVE_RETURN_IF_ERROR(database_.Transact([&](Sql& sql) {
    MILSERVE_ASSIGN_OR_RETURN(const std::vector<StoredVersion> versions, Matching(sql, ref));
    if (ref.version() != 0 && versions.front().version.pinned()) {
      return absl::FailedPreconditionError(
          absl::StrCat("version ", ref.version(), " of '", ref.name(),
                       "' is pinned; promote another or unpin it first"));
    }
    for (const StoredVersion& stored : versions) deleted.push_back(stored.version.id().version());
    MILSERVE_RETURN_IF_ERROR(
        sql.Execute("DELETE FROM model_versions WHERE name = $1 AND ($2 = 0 OR version = $2)",
                    {ref.name(), static_cast<int64_t>(ref.version())}));
    return ref.version() == 0 ? SetPin(sql, ref.name(), 0) : Increment(sql, kGeneration).status();
  }));
  return deleted;
}

}  // namespace milserve::server
