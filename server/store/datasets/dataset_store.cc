#include "server/store/datasets/dataset_store.h"

#include <map>
#include <set>

#include "core/bags/extraction.h"
#include "core/bags/limits.h"
#include "core/base/parallel.h"
#include "core/base/sha256.h"
#include "core/base/spelling.h"
#include "core/base/status.h"
#include "core/outcome/targets.h"
#include "server/store/sql/records.h"
#include "server/store/sql/schema.h"

namespace milserve::server {
namespace {

constexpr int kBagsPerStatement = 200;

Bytes ContentKey(const v1::DatasetManifest& manifest, int bag) {
  return {manifest.bags(bag).sha256() + static_cast<char>(manifest.type())};
}

absl::Status CheckBag(const v1::BagManifest& bag) {
  const std::string& truth = bag.instance_labels();
  if (!truth.empty() && (truth.size() != bag.rows() ||
                         !std::ranges::all_of(truth, [](char c) { return c == 0 || c == 1; }))) {
    return Invalid("its instance labels are not one byte, 0 or 1, for each row");
  }
  return absl::OkStatus();
}

v1::Dataset Summarize(const v1::DatasetManifest& manifest) {
  v1::Dataset summary;
  summary.set_id(Sha256::HexOf(manifest.SerializeAsString()).substr(0, DatasetStore::kIdDigits));
  summary.set_task(manifest.outcome().task());
  summary.set_bags(manifest.bags_size());
  summary.set_features(manifest.features());
  std::vector<std::string> labels;
  for (const v1::BagManifest& bag : manifest.bags()) {
    summary.set_instances(summary.instances() + bag.rows());
    summary.set_feature_bytes(summary.feature_bytes() + BagBytes(manifest, bag));
    if (TaskOf(summary.task()).one_class()) labels.push_back(bag.label());
  }
  for (const std::string& label : UnifySpellings(labels)) ++(*summary.mutable_classes())[label];
  return summary;
}

// Where the index says that the manifest's bags are.
absl::StatusOr<DatasetStore::Locations> LookUpBags(Sql& sql, const v1::DatasetManifest& manifest) {
  DatasetStore::Locations locations;
  for (int first = 0; first < manifest.bags_size(); first += kBagsPerStatement) {
    Parameters keys;
    for (int bag = first; bag < std::min(first + kBagsPerStatement, manifest.bags_size()); ++bag) {
      keys.emplace_back(ContentKey(manifest, bag));
    }
    MILSERVE_ASSIGN_OR_RETURN(
        const Table rows,
        sql.Query("SELECT content, pack, start, size FROM features WHERE content IN " +
                      Placeholders(1, keys.size()),
                  keys));
    for (const Row& row : rows) {
      store::BagLocation& at = locations[row.cells[0].substr(0, Sha256::kBytes)];
      at.set_pack(row.cells[1]);
      at.set_offset(row.Int(2));
      at.set_bytes(row.Int(3));
    }
  }
  return locations;
}

std::set<std::string> MissingPacks(const Blobs& blobs, const DatasetStore::Locations& locations) {
  std::set<std::string> packs;
  for (const auto& [hash, at] : locations) packs.insert(at.pack());
  std::erase_if(packs, [&](const std::string& pack) { return blobs.CheckPresent(pack).ok(); });
  return packs;
}

absl::Status IndexFeatures(Sql& sql, const store::DatasetRecord& record, const std::string& pack) {
  for (int first = 0; first < record.locations_size(); first += kBagsPerStatement) {
    Parameters values;
    for (int bag = first; bag < std::min(first + kBagsPerStatement, record.locations_size());
         ++bag) {
      const store::BagLocation& at = record.locations(bag);
      if (at.pack() != pack) continue;
      values.insert(values.end(),
                    {ContentKey(record.manifest(), bag), at.pack(),
                     static_cast<int64_t>(at.offset()), static_cast<int64_t>(at.bytes())});
    }
    if (values.empty()) continue;
    MILSERVE_RETURN_IF_ERROR(sql.Execute("INSERT INTO features VALUES " +
                                             Placeholders(values.size() / 4, 4) +
                                             " ON CONFLICT DO NOTHING",
                                         values));
  }
  return absl::OkStatus();
}

}  // namespace

ElementType ToElementType(v1::ElementType type) {
  return type == v1::ELEMENT_TYPE_FLOAT16 ? ElementType::kFloat16 : ElementType::kFloat32;
}

uint64_t BagBytes(const v1::DatasetManifest& manifest, const v1::BagManifest& bag) {
  return bag.rows() * manifest.features() * ElementBytes(ToElementType(manifest.type()));
}

absl::StatusOr<DataSet> ViewManifest(const v1::DatasetManifest& manifest,
                                     std::span<const absl::string_view> features,
                                     const std::string& id) {
  if (!v1::ElementType_IsValid(manifest.type())) return Invalid("the element type is unknown");
  if (std::max(manifest.encoder().size(), manifest.bag_by().size()) > kMaxTextBytes)
    return Invalid("the encoder or bag_by is longer than ", kMaxTextBytes, " bytes");
  MILSERVE_RETURN_IF_ERROR(Within(CheckFeatureKind(FeatureKind::Of(manifest)), "the data set"));
  MILSERVE_RETURN_IF_ERROR(CheckOutcome(manifest.outcome()));
  std::vector<LabelledBag> bags;
  std::set<std::string_view> labels;
  for (const v1::BagManifest& bag : manifest.bags()) {
    MILSERVE_RETURN_IF_ERROR(Within(CheckBag(bag), "bag '", bag.id(), "'"));
    if (labels.insert(bag.label()); labels.size() > kMaxClasses) {
      return Invalid(
          "the bags have more than ", kMaxClasses,
          " classes; check that the label column is the right one, or ask for regression");
    }
    const BagView view(features.empty() ? nullptr : features[bags.size()].data(), bag.rows(),
                       manifest.features(), ToElementType(manifest.type()));
    bags.push_back({bag.id(),
                    bag.label(),
                    bag.group(),
                    view,
                    Fingerprint(bag.sha256()),
                    {bag.values().begin(), bag.values().end()},
                    {bag.covariates().begin(), bag.covariates().end()}});
  }
  return DataSet::Create(std::move(bags),
                         {manifest.feature_names().begin(), manifest.feature_names().end()}, id,
                         {manifest.outcome(),
                          {manifest.covariates().begin(), manifest.covariates().end()},
                          manifest.encoder(),
                          manifest.bag_by(),
                          manifest.extraction()});
}

absl::Status StoredDataset::Verify(Progress progress) const {
  constexpr size_t kStep = 16 << 20;
  return ParallelFor(data->size(), [&](size_t i) {
    Sha256 hash;
    const absl::string_view bytes = data->bag(i).instances.bytes();
    for (size_t at = 0; at < bytes.size(); at += kStep) {
      MILSERVE_RETURN_IF_ERROR(progress.Check());
      hash.Add(bytes.substr(at, kStep));
    }
    if (hash.Finish() == record.manifest().bags(static_cast<int>(i)).sha256())
      return absl::OkStatus();
    return absl::DataLossError(
        absl::StrCat("the stored features of bag '", data->bag(i).id,
                     "' are corrupt; delete every data set that holds it, and upload it again"));
  });
}

absl::StatusOr<DatasetStore::Locations> DatasetStore::Locate(
    const v1::DatasetManifest& manifest) const {
  MILSERVE_ASSIGN_OR_RETURN(Locations locations, LookUpBags(database_, manifest));
  const std::set<std::string> missing = MissingPacks(blobs_, locations);
  std::erase_if(locations, [&](const auto& item) { return missing.contains(item.second.pack()); });
  return locations;
}

absl::Status DatasetStore::LinkPacks(Sql& sql, const std::string& id,
                                     const store::DatasetRecord& record,
                                     const std::string& new_pack) const {
  MILSERVE_ASSIGN_OR_RETURN(const Locations indexed, LookUpBags(sql, record.manifest()));
  std::set<std::string> packs;
  for (int bag = 0; bag < record.locations_size(); ++bag) {
    const std::string& pack = record.locations(bag).pack();
    packs.insert(pack);
    if (pack == new_pack) continue;
    // A bag that has left the index may be wiped, though its pack is still there.
    const auto found = indexed.find(record.manifest().bags(bag).sha256());
    if (found == indexed.end() || found->second.pack() != pack) return RemovedMeanwhile();
  }
  for (const std::string& pack : packs) {
    MILSERVE_RETURN_IF_ERROR(blobs_.CheckPresent(pack));
    MILSERVE_RETURN_IF_ERROR(sql.Execute("INSERT INTO dataset_packs VALUES ($1, $2)", {id, pack}));
  }
  for (const std::string& pack : MissingPacks(blobs_, indexed))
    MILSERVE_RETURN_IF_ERROR(sql.Execute("DELETE FROM features WHERE pack = $1", {pack}));
  return IndexFeatures(sql, record, new_pack);
}

absl::StatusOr<v1::Dataset> DatasetStore::Add(const store::DatasetRecord& record,
                                              const std::string& new_pack,
                                              const std::string& description) const {
  v1::Dataset summary = Summarize(record.manifest());
  summary.set_description(description);
  const std::string id = summary.id();
  const absl::StatusOr<std::string> blob = blobs_.Put(record.SerializeAsString());
  std::vector<std::string> maybe_unused;
  const absl::Status added = database_.Transact([&](Sql& sql) {
    MILSERVE_RETURN_IF_ERROR(blob.status());
    MILSERVE_ASSIGN_OR_RETURN(
        const Table same, sql.Query("SELECT summary, record FROM datasets WHERE id = $1", {id}));
    if (same.empty()) {
      MILSERVE_ASSIGN_OR_RETURN(*summary.mutable_create_time(), Now(sql));
      MILSERVE_ASSIGN_OR_RETURN(const int64_t sequence, Increment(sql, "datasets"));
      MILSERVE_RETURN_IF_ERROR(
          sql.Execute("INSERT INTO datasets VALUES ($1, $2, $3, $4)",
                      {id, sequence, *blob, Bytes{summary.SerializeAsString()}}));
    } else {
      MILSERVE_ASSIGN_OR_RETURN(summary, ParseStored<v1::Dataset>(same[0].cells[0]));
      MILSERVE_ASSIGN_OR_RETURN(
          maybe_unused,
          QueryColumn(sql, "SELECT pack FROM dataset_packs WHERE dataset = $1", {id}));
      maybe_unused.push_back(same[0].cells[1]);
      const auto present = [&](const std::string& name) { return blobs_.CheckPresent(name).ok(); };
      if (std::ranges::all_of(maybe_unused, present)) return absl::OkStatus();
      MILSERVE_RETURN_IF_ERROR(sql.Execute("DELETE FROM dataset_packs WHERE dataset = $1", {id}));
      MILSERVE_RETURN_IF_ERROR(
          sql.Execute("UPDATE datasets SET record = $1 WHERE id = $2", {*blob, id}));
    }
    MILSERVE_RETURN_IF_ERROR(blobs_.CheckPresent(*blob));
    MILSERVE_RETURN_IF_ERROR(LinkPacks(sql, id, record, new_pack));
    return sql.KeepRoomToDelete();
  });
  if (!added.ok() || !maybe_unused.empty()) {
    if (blob.ok()) maybe_unused.push_back(*blob);
    if (!new_pack.empty()) maybe_unused.push_back(new_pack);
    garbage_.Remove(maybe_unused).IgnoreError();
  }
  MILSERVE_RETURN_IF_ERROR(added);
  return summary;
}

absl::Status DatasetStore::RecordUpload(const std::string& id, const std::string& caller,
                                        const std::string& description) const {
  MILSERVE_ASSIGN_OR_RETURN(const std::optional<std::string> known, Description(id, caller));
  if (known == description) return absl::OkStatus();
  return database_.Transact([&](Sql& sql) {
    MILSERVE_RETURN_IF_ERROR(sql.Execute(R"(
        INSERT INTO dataset_descriptions SELECT id, $2, $3 FROM datasets WHERE id = $1
          ON CONFLICT (dataset, caller) DO UPDATE SET description = excluded.description)",
                                         {id, caller, Bytes{description}}));
    return sql.KeepRoomToDelete();
  });
}

absl::StatusOr<std::optional<std::string>> DatasetStore::Description(
    const std::string& id, const std::string& caller) const {
  MILSERVE_ASSIGN_OR_RETURN(
      const Table rows,
      database_.Query(
          "SELECT description FROM dataset_descriptions WHERE dataset = $1 AND caller = $2",
          {id, caller}));
  if (rows.empty()) return std::nullopt;
  return rows[0].cells[0];
}

absl::StatusOr<std::string> DatasetStore::Find(Sql& sql, const std::string& id) {
  if (IsId(id)) {
    MILSERVE_ASSIGN_OR_RETURN(const Table rows,
                              sql.Query("SELECT record FROM datasets WHERE id = $1", {id}));
    if (!rows.empty()) return rows[0].cells[0];
  }
  return absl::NotFoundError(
      absl::StrCat("there is no data set '", id, "'; `milserve datasets list` shows them"));
}

absl::StatusOr<std::unique_ptr<const StoredDataset>> DatasetStore::Open(
    const std::string& id) const {
  MILSERVE_ASSIGN_OR_RETURN(const std::string blob, Find(database_, id));
  // A file that is gone because the data set was just deleted is no damage.
  const auto unless_deleted = [&](const absl::Status& status) {
    if (status.ok()) return status;
    const absl::Status found = Find(database_, id).status();
    return absl::IsNotFound(found) ? found : status;
  };
  const absl::StatusOr<std::string> bytes = blobs_.Get(blob);
  MILSERVE_RETURN_IF_ERROR(unless_deleted(bytes.status()));
  auto stored = std::make_unique<StoredDataset>();
  MILSERVE_ASSIGN_OR_RETURN(stored->record, ParseStored<store::DatasetRecord>(*bytes));
  std::map<std::string, absl::string_view> packs;
  std::vector<absl::string_view> features;
  for (const store::BagLocation& at : stored->record.locations()) {
    if (!packs.contains(at.pack())) {
      auto pack = blobs_.Map(at.pack());
      MILSERVE_RETURN_IF_ERROR(unless_deleted(pack.status()));
      packs[at.pack()] = stored->packs.emplace_back(*std::move(pack))->bytes();
    }
    if (at.offset() + at.bytes() > packs[at.pack()].size()) {
      return absl::DataLossError(absl::StrCat("the stored features of data set ", id,
                                              " are truncated; delete it and upload it again"));
    }
    features.push_back(packs[at.pack()].substr(at.offset(), at.bytes()));
  }
  MILSERVE_ASSIGN_OR_RETURN(stored->data, ViewManifest(stored->record.manifest(), features, id));
  for (const v1::BagManifest& bag : stored->record.manifest().bags())
    stored->instance_labels.emplace_back(bag.instance_labels());
  return stored;
}

absl::StatusOr<v1::ListDatasetsResponse> DatasetStore::List(
    const v1::ListDatasetsRequest& request) const {
  MILSERVE_ASSIGN_OR_RETURN(const Page page,
                            Page::Read(database_, "SELECT sequence, summary FROM datasets",
                                       request.page_size(), request.page_token()));
  v1::ListDatasetsResponse response;
  for (const Row& row : page.rows) {
    MILSERVE_ASSIGN_OR_RETURN(*response.add_datasets(), ParseStored<v1::Dataset>(row.cells[1]));
  }
  response.set_next_page_token(page.next_token);
  return response;
}

}  // namespace milserve::server
