#include "server/store/models/model_names.h"

#include "core/base/status.h"
#include "server/store/models/model_history.h"
#include "server/store/models/signature_change.h"
#include "server/store/sql/records.h"

namespace milserve::server {
namespace {

absl::Status SetFollows(Sql& sql, const std::string& name, uint64_t version, bool follows) {
  return sql.Execute("UPDATE model_versions SET follows = $1 WHERE name = $2 AND version = $3",
                     {int64_t{follows}, name, static_cast<int64_t>(version)});
}

}  // namespace

absl::StatusOr<std::optional<v1::ModelSignature>> StoredSignature(Sql& sql, const std::string& name,
                                                                  uint64_t version) {
  MILSERVE_ASSIGN_OR_RETURN(const Table rows, sql.Query(R"(
      SELECT signature FROM model_versions WHERE name = $1 AND version = $2 AND signature IS NOT NULL)",
                                                        {name, static_cast<int64_t>(version)}));
  v1::ModelSignature signature;
  if (rows.empty() || !signature.ParseFromString(rows[0].cells[0])) return std::nullopt;
  return signature;
}

absl::StatusOr<Expectation> Expectation::Of(Sql& sql, const std::string& name) {
  MILSERVE_ASSIGN_OR_RETURN(const uint64_t version, PointedVersion(sql, name));
  MILSERVE_ASSIGN_OR_RETURN(auto signature, StoredSignature(sql, name, version));
  return Expectation{name, version, std::move(signature)};
}

absl::StatusOr<std::optional<std::string>> Expectation::BrokenBy(Sql& sql, uint64_t other) const {
  if (version == 0 || version == other) return std::nullopt;
  MILSERVE_ASSIGN_OR_RETURN(const auto next, StoredSignature(sql, name, other));
  const std::optional<std::string> change =
      signature && next ? SignatureChange(*signature, *next)
                        : "cannot be compared with it, as one of their files is damaged";
  if (!change) return std::nullopt;
  return absl::StrCat("callers of '", name, "' expect version ", version, ", and version ", other,
                      " ", *change);
}

absl::StatusOr<std::optional<std::string>> PassOverUnlike(Sql& sql, const Expectation& before) {
  std::optional<std::string> why;
  while (true) {
    MILSERVE_ASSIGN_OR_RETURN(const uint64_t next, PointedVersion(sql, before.name));
    std::optional<std::string> change;
    if (next != 0) {
      MILSERVE_ASSIGN_OR_RETURN(change, before.BrokenBy(sql, next));
      if (!change) return why;
    }
    // Rather than to a still older version or to none, it points where it did, if that is left.
    MILSERVE_RETURN_IF_ERROR(SetFollows(sql, before.name, before.version, true));
    if (next == 0) return why;
    MILSERVE_RETURN_IF_ERROR(SetFollows(sql, before.name, next, false));
    if (!why)
      why = absl::StrCat(*change, "; so it serves only after ", HowToPromote(before.name, next));
  }
}

absl::StatusOr<std::vector<uint64_t>> FindStandIns(Sql& sql, const std::string& name) {
  MILSERVE_ASSIGN_OR_RETURN(const Expectation expected, Expectation::Of(sql, name));
  MILSERVE_ASSIGN_OR_RETURN(const Table rows,
                            sql.Query(R"(
      SELECT version FROM model_versions v WHERE name = $1 AND version < $2
        AND COALESCE((SELECT 1 - rolled_back FROM serving_changes c
                      WHERE c.name = v.name AND c.version = v.version
                      ORDER BY sequence DESC LIMIT 1), follows) = 1
      ORDER BY version DESC)",
                                      {name, static_cast<int64_t>(expected.version)}));
  std::vector<uint64_t> alike;
  for (const Row& row : rows) {
    MILSERVE_ASSIGN_OR_RETURN(const auto change, expected.BrokenBy(sql, row.Int(0)));
    if (!change) alike.push_back(row.Int(0));
  }
  return alike;
}

std::string HowToPromote(const std::string& name, uint64_t version) {
  return absl::StrCat("`milserve models promote ", name, ":", version, "`");
}

}  // namespace milserve::server
