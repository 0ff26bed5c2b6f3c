#include "server/store/files/garbage.h"

#include <algorithm>
#include <map>
#include <set>

#include "core/base/status.h"
#include "milserve/store/records.pb.h"
#include "server/store/sql/records.h"

namespace milserve::server {
namespace {

constexpr char kReferences[] = R"(SELECT record AS blob FROM datasets
    UNION ALL SELECT pack FROM dataset_packs UNION ALL SELECT file FROM model_versions
    UNION ALL SELECT file FROM job_blobs)";

// The blobs with the records of the data sets that use a pack.
absl::StatusOr<std::vector<std::string>> RecordsUsing(Sql& sql, const std::string& pack) {
  return QueryColumn(sql, R"(SELECT record FROM dataset_packs JOIN datasets ON id = dataset
                             WHERE pack = $1 ORDER BY id)",
                     {pack});
}

// Reads each data set's record once, however many packs it uses.
class HeldBags {
 public:
  HeldBags(const Blobs& blobs, std::set<std::string> packs)
      : blobs_(blobs), packs_(std::move(packs)) {}

  absl::StatusOr<Blobs::Ranges> In(const std::string& pack, std::span<const std::string> records) {
    Blobs::Ranges held;
    for (const std::string& record : records) {
      if (!by_record_.contains(record)) MILSERVE_RETURN_IF_ERROR(Read(record));
      const Blobs::Ranges& own = by_record_[record][pack];
      held.insert(own.begin(), own.end());
    }
    return held;
  }

 private:
  absl::Status Read(const std::string& blob) {
    MILSERVE_ASSIGN_OR_RETURN(const std::string bytes, blobs_.Get(blob));
    MILSERVE_ASSIGN_OR_RETURN(const auto record, ParseStored<store::DatasetRecord>(bytes));
    auto& by_pack = by_record_[blob];
    for (const store::BagLocation& at : record.locations()) {
      if (packs_.contains(at.pack())) by_pack[at.pack()][at.offset()] = at.bytes();
    }
    return absl::OkStatus();
  }

  const Blobs& blobs_;
  std::set<std::string> packs_;
  std::map<std::string, std::map<std::string, Blobs::Ranges>> by_record_;
};

// From then on no upload can come to use a bag of the pack that is not held.
absl::Status UnindexAllBut(Sql& sql, const std::string& pack, const Blobs::Ranges& held) {
  constexpr size_t kAtOnce = 500;
  MILSERVE_ASSIGN_OR_RETURN(
      Table rows, sql.Query("SELECT content, start FROM features WHERE pack = $1", {pack}));
  std::erase_if(rows, [&](const Row& row) { return held.contains(row.Int(1)); });
  for (size_t first = 0; first < rows.size(); first += kAtOnce) {
    Parameters keys;
    for (size_t i = first; i < std::min(first + kAtOnce, rows.size()); ++i)
      keys.emplace_back(Bytes{rows[i].cells[0]});
    MILSERVE_RETURN_IF_ERROR(
        sql.Execute("DELETE FROM features WHERE content IN " + Placeholders(1, keys.size()), keys));
  }
  return absl::OkStatus();
}

// Reading records and wiping take long, so they happen outside the transaction.
absl::Status WipePack(Database& database, const Blobs& blobs, const std::string& pack,
                      HeldBags& bags) {
  while (true) {
    MILSERVE_ASSIGN_OR_RETURN(const std::vector<std::string> records, RecordsUsing(database, pack));
    const absl::StatusOr<Blobs::Ranges> held = bags.In(pack, records);
    bool current = false;
    MILSERVE_RETURN_IF_ERROR(database.Transact([&](Sql& sql) {
      MILSERVE_ASSIGN_OR_RETURN(const std::vector<std::string> now, RecordsUsing(sql, pack));
      current = now == records;
      if (!current) return absl::OkStatus();
      return held.ok() ? UnindexAllBut(sql, pack, *held) : held.status();
    }));
    if (current) return blobs.KeepOnly(pack, *held);
  }
}

}  // namespace

absl::Status Garbage::Remove(std::span<const std::string> names,
                             std::chrono::milliseconds grace) const {
  constexpr size_t kAtOnce = 50;
  absl::Status removed;
  for (size_t first = 0; first < names.size(); first += kAtOnce) {
    const auto some = names.subspan(first, std::min(kAtOnce, names.size() - first));
    MILSERVE_RETURN_IF_ERROR(database_.Transact([&](Sql& sql) {
      MILSERVE_ASSIGN_OR_RETURN(
          const std::vector<std::string> used,
          QueryColumn(sql,
                      absl::StrCat("SELECT DISTINCT blob FROM (", kReferences, ") r WHERE blob IN ",
                                   Placeholders(1, some.size())),
                      {some.begin(), some.end()}));
      for (const std::string& name : some) {
        if (std::ranges::count(used, name) == 0)
          removed.Update(blobs_.RemoveIfOlderThan(name, grace));
      }
      return absl::OkStatus();
    }));
  }
  return removed;
}

absl::Status Garbage::RemoveAll(std::chrono::milliseconds grace) const {
  std::vector<std::string> old = blobs_.ListOlderThan(grace);
  MILSERVE_ASSIGN_OR_RETURN(std::vector<std::string> used, QueryColumn(database_, kReferences));
  std::ranges::sort(used);
  std::erase_if(old,
                [&](const std::string& name) { return std::ranges::binary_search(used, name); });
  return Remove(old, grace);
}

void Garbage::CleanUpAfter(std::span<const std::string> names) const {
  Remove(names).IgnoreError();
  database_.ClearLog().IgnoreError();
}

absl::Status Garbage::WipePacks(const std::string& dataset) const {
  MILSERVE_ASSIGN_OR_RETURN(
      const Table rows,
      database_.Query("SELECT pack, dataset FROM packs_to_wipe WHERE $1 = '' OR dataset = $1",
                      {dataset}));
  std::set<std::string> packs;
  for (const Row& row : rows) packs.insert(row.cells[0]);
  HeldBags bags(blobs_, std::move(packs));
  absl::Status all;
  for (const Row& row : rows) {
    absl::Status status = WipePack(database_, blobs_, row.cells[0], bags);
    if (status.ok()) {
      status = database_.Execute("DELETE FROM packs_to_wipe WHERE pack = $1 AND dataset = $2",
                                 {row.cells[0], row.cells[1]});
    }
    if (absl::IsUnavailable(status)) return status;
    all.Update(status);
  }
  return all;
}

absl::StatusOr<bool> Garbage::IsAnyBlobUsed(Sql& sql) {
  MILSERVE_ASSIGN_OR_RETURN(const Table rows, sql.Query(absl::StrCat(kReferences, " LIMIT 1")));
  return !rows.empty();
}

}  // namespace milserve::server
