// Keeps a name from moving, unasked, to a version that its callers could not use.
#ifndef MILSERVE_SERVER_STORE_MODELS_MODEL_NAMES_H_
#define MILSERVE_SERVER_STORE_MODELS_MODEL_NAMES_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "milserve/v1/model.pb.h"
#include "server/store/sql/database.h"

namespace milserve::server {

// Absent if there is no such version, or its file was damaged before the store first read it.
absl::StatusOr<std::optional<v1::ModelSignature>> StoredSignature(Sql& sql, const std::string& name,
                                                                  uint64_t version);

// What the callers of a name rely on.
struct Expectation {
  // That of the version that it points to now.
  static absl::StatusOr<Expectation> Of(Sql& sql, const std::string& name);

  // Why the callers could not go on with another stored version; absent if it is known to be alike,
  // or if nothing serves.
  absl::StatusOr<std::optional<std::string>> BrokenBy(Sql& sql, uint64_t other) const;

  std::string name;
  // 0 if nothing serves.
  uint64_t version;
  std::optional<v1::ModelSignature> signature;
};

// After an unpin or a deletion, stops the name from following each version that would now serve
// and break what its callers expected before. Returns why, if it passed over any.
absl::StatusOr<std::optional<std::string>> PassOverUnlike(Sql& sql, const Expectation& before);

// The older versions that may answer in place of the one that the name points to, newest first:
// those that are alike, were meant to serve or did, and were not rolled back.
absl::StatusOr<std::vector<uint64_t>> FindStandIns(Sql& sql, const std::string& name);

// "`milserve models promote NAME:VERSION`".
std::string HowToPromote(const std::string& name, uint64_t version);

}  // namespace milserve::server

#endif  // MILSERVE_SERVER_STORE_MODELS_MODEL_NAMES_H_
