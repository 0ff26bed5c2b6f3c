// Small pieces that the stores of data sets, models and jobs share.
#ifndef MILSERVE_SERVER_STORE_SQL_RECORDS_H_
#define MILSERVE_SERVER_STORE_SQL_RECORDS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "google/protobuf/timestamp.pb.h"
#include "server/store/sql/database.h"

namespace milserve::server {

template <typename Message>
absl::StatusOr<Message> ParseStored(const std::string& bytes) {
  Message message;
  if (message.ParseFromString(bytes)) return message;
  return absl::DataLossError("a record in the store is corrupt; restore the store from a backup");
}

google::protobuf::Timestamp ToTimestamp(int64_t milliseconds);
// By the database's clock, which all nodes share.
absl::StatusOr<google::protobuf::Timestamp> Now(Sql& sql);

// The first cell of each row.
absl::StatusOr<std::vector<std::string>> QueryColumn(Sql& sql, const std::string& statement,
                                                     const Parameters& parameters = {});

// The items that a list call asks for; 0 stands for the default.
size_t PageSize(uint32_t asked);

// A page of a table that has a `sequence` column.
struct Page {
  // `select` has the sequence as its first column, and no WHERE.
  static absl::StatusOr<Page> Read(Sql& sql, const std::string& select, uint32_t size,
                                   const std::string& token, bool newest_first = false);

  Table rows;
  // Empty on the last page.
  std::string next_token = {};
};

}  // namespace milserve::server

#endif  // MILSERVE_SERVER_STORE_SQL_RECORDS_H_
