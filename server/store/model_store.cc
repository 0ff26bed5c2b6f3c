#include "server/store/model_store.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "core/base/status.h"
#include "core/model/model_file.h"
#include "server/store/records.h"
#include "server/store/schema.h"
#include "server/store/signature_change.h"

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

// Null if none is.
const v1::ModelVersion* PinnedOf(const std::vector<StoredVersion>& versions) {
  for (const StoredVersion& stored : versions) {
    if (stored.version.pinned()) return &stored.version;
  }
  return nullptr;
}

std::string HowToPromote(const v1::ModelId& id) {
  return absl::StrCat("`milserve models promote ", id.name(), ":", id.version(), "`");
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

absl::StatusOr<ModelPtr> ModelStore::Load(const StoredVersion& stored) const {
  MILSERVE_ASSIGN_OR_RETURN(const std::string file, blobs_.Get(stored.blob));
  MILSERVE_ASSIGN_OR_RETURN(OpenedModel opened, ReadModelFile(file));
  return std::move(opened.model);
}

absl::StatusOr<std::optional<ModelStore::Clash>> ModelStore::FindClash(
    Sql& sql, const std::string& name, const v1::ModelSignature& signature) const {
  MILSERVE_ASSIGN_OR_RETURN(const std::vector<StoredVersion> versions, ReadVersions(sql, name));
  const auto serving = std::ranges::find_if(
      versions, [](const StoredVersion& stored) { return stored.version.serving(); });
  if (serving == versions.end()) return std::nullopt;
  const absl::StatusOr<ModelPtr> model = Load(*serving);
  if (absl::IsDataLoss(model.status()) || absl::IsInvalidArgument(model.status()))
    return std::nullopt;
  MILSERVE_RETURN_IF_ERROR(model.status());
  const std::optional<std::string> change = SignatureChange((*model)->signature(), signature);
  if (!change) return std::nullopt;
  return Clash{serving->version,
               absl::StrCat("callers of '", name, "' expect version ",
                            serving->version.id().version(), ", and the new one ", *change)};
}

absl::Status ModelStore::CheckPromotion(const std::string& name, Promotion promotion,
                                        const v1::ModelSignature& signature) const {
  if (promotion != Promotion::kIfAlike) return absl::OkStatus();
  MILSERVE_ASSIGN_OR_RETURN(const std::optional<Clash> clash,
                            FindClash(database_, name, signature));
  if (!clash || clash->serving.pinned()) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat(clash->reason,
                   "; add it without serving it with --no-promote (no_promote, or promote=False in "
                   "Python), serve it anyway with --replace (replace), or use another name"));
}

absl::StatusOr<StagedModel> ModelStore::Stage(const std::string& name, Promotion promotion,
                                              const std::string& file) const {
  MILSERVE_RETURN_IF_ERROR(CheckModelName(name));
  MILSERVE_ASSIGN_OR_RETURN(const OpenedModel opened, ReadModelFile(file));
  MILSERVE_ASSIGN_OR_RETURN(std::string blob, blobs_.Put(file));
  return StagedModel{name,          promotion,       opened.model->signature(),
                     opened.digest, std::move(blob), static_cast<int64_t>(file.size())};
}

absl::StatusOr<PublishedModel> ModelStore::Publish(Sql& sql, const StagedModel& model,
                                                   const std::string& job_id) const {
  MILSERVE_RETURN_IF_ERROR(blobs_.CheckPresent(model.blob));
  std::optional<Clash> clash;
  if (model.promotion == Promotion::kIfAlike) {
    MILSERVE_ASSIGN_OR_RETURN(clash, FindClash(sql, model.name, model.signature));
  }
  const bool follows = model.promotion != Promotion::kNever && !clash;
  MILSERVE_ASSIGN_OR_RETURN(const int64_t version, sql.QueryInt(R"(
      INSERT INTO model_names VALUES ($1, 1, 0)
      ON CONFLICT (name) DO UPDATE SET last_version = model_names.last_version + 1 RETURNING last_version)",
                                                                {model.name}));
  MILSERVE_RETURN_IF_ERROR(sql.Execute(
      "INSERT INTO model_versions VALUES ($1, $2, $3, $4, $5, $6, $7, {now})",
      {model.name, version, model.digest, model.blob, model.bytes, job_id, int64_t{follows}}));
  MILSERVE_RETURN_IF_ERROR(Increment(sql, kGeneration).status());
  MILSERVE_ASSIGN_OR_RETURN(const std::vector<StoredVersion> versions,
                            ReadVersions(sql, model.name));
  const v1::ModelVersion& added = versions.back().version;
  PublishedModel published{added.id(), added.serving()};
  if (clash) {
    published.held_back = absl::StrCat(clash->reason, "; so version ", version,
                                       " serves only after ", HowToPromote(added.id()));
  }
  return published;
}

absl::StatusOr<PublishedModel> ModelStore::Publish(const StagedModel& model) const {
  PublishedModel published;
  MILSERVE_RETURN_IF_ERROR(database_.Transact([&](Sql& sql) {
    MILSERVE_ASSIGN_OR_RETURN(published, Publish(sql, model, ""));
    return absl::OkStatus();
  }));
  return published;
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

absl::Status ModelStore::CheckBarePromotion(Sql& sql, const std::vector<StoredVersion>& versions,
                                            const Model& newest) const {
  const v1::ModelVersion& wanted = versions.back().version;
  if (wanted.serving()) return absl::OkStatus();
  const std::string advice =
      absl::StrCat("; name the version (model.version), as in ", HowToPromote(wanted.id()));
  if (const v1::ModelVersion* pinned = PinnedOf(versions)) {
    return absl::FailedPreconditionError(
        absl::StrCat("'", wanted.id().name(), "' is pinned to version ", pinned->id().version(),
                     ", and to promote the newest could undo a rollback", advice));
  }
  MILSERVE_ASSIGN_OR_RETURN(const std::optional<Clash> clash,
                            FindClash(sql, wanted.id().name(), newest.signature()));
  return clash ? absl::FailedPreconditionError(clash->reason + advice) : absl::OkStatus();
}

absl::StatusOr<uint64_t> ModelStore::Pin(const v1::ModelRef& ref) const {
  uint64_t version = 0;
  MILSERVE_RETURN_IF_ERROR(database_.Transact([&](Sql& sql) {
    MILSERVE_ASSIGN_OR_RETURN(const std::vector<StoredVersion> versions, Matching(sql, ref));
    MILSERVE_ASSIGN_OR_RETURN(const ModelPtr model, Load(versions.back()));
    if (ref.version() == 0) MILSERVE_RETURN_IF_ERROR(CheckBarePromotion(sql, versions, *model));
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

absl::StatusOr<std::vector<uint64_t>> ModelStore::Delete(const v1::ModelRef& ref,
                                                         bool force) const {
  std::vector<uint64_t> deleted;
  MILSERVE_RETURN_IF_ERROR(database_.Transact([&](Sql& sql) {
    MILSERVE_ASSIGN_OR_RETURN(const std::vector<StoredVersion> versions, Matching(sql, ref));
    const v1::ModelVersion* pinned = PinnedOf(versions);
    if (pinned != nullptr && (ref.version() != 0 || !force)) {
      return absl::FailedPreconditionError(
          absl::StrCat("version ", pinned->id().version(), " of '", ref.name(), "' is pinned; ",
                       ref.version() != 0 ? "promote another or unpin it first"
                                          : "name the version to delete (model.version), or delete "
                                            "them all with --force (force)"));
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
