#include "server/store/datasets/upload.h"

#include "core/base/status.h"

namespace milserve::server {

absl::StatusOr<std::unique_ptr<Upload>> Upload::Begin(const DatasetStore& datasets,
                                                      const Blobs& blobs,
                                                      v1::DatasetManifest manifest,
                                                      uint64_t max_bytes) {
  MILSERVE_RETURN_IF_ERROR(ViewManifest(manifest, {}, "").status());
  for (const v1::BagManifest& bag : manifest.bags()) {
    if (bag.sha256().size() != Sha256::kBytes)
      return Invalid("bag '", bag.id(), "': its sha256 is not ", Sha256::kBytes, " bytes");
  }
  std::unique_ptr<Upload> upload(new Upload(datasets, blobs));
  manifest.DiscardUnknownFields();
  upload->row_bytes_ = manifest.features() * ElementBytes(ToElementType(manifest.type()));
  *upload->record_.mutable_manifest() = std::move(manifest);
  MILSERVE_RETURN_IF_ERROR(upload->Plan(max_bytes));
  return upload;
}

absl::Status Upload::Plan(uint64_t max_bytes) {
  const v1::DatasetManifest& manifest = record_.manifest();
  MILSERVE_ASSIGN_OR_RETURN(DatasetStore::Locations locations, datasets_.Locate(manifest));
  uint64_t pack_bytes = 0;
  uint64_t total = 0;
  for (const v1::BagManifest& bag : manifest.bags()) {
    const uint64_t bytes = BagBytes(manifest, bag);
    total += bytes;
    if (total > max_bytes) {
      return absl::ResourceExhaustedError(absl::StrCat(
          "the data set is larger than this server's --max-dataset-bytes, ", max_bytes));
    }
    const auto [entry, is_new] = locations.try_emplace(bag.sha256());
    if (is_new) {
      missing_.push_back(record_.locations_size());
      entry->second.set_offset(std::exchange(pack_bytes, pack_bytes + bytes));
      entry->second.set_bytes(bytes);
    }
    if (entry->second.bytes() != bytes)
      return Invalid("bag '", bag.id(), "': its sha256 is that of features of another size");
    *record_.add_locations() = entry->second;
  }
  if (missing_.empty()) return absl::OkStatus();

  // No name is used twice, so that wiping a deleted bag can never hit one that was uploaded again.
  pack_ = Sha256::HexOf(RandomId() + RandomId());
  for (store::BagLocation& at : *record_.mutable_locations()) {
    if (at.pack().empty()) at.set_pack(pack_);
  }
  MILSERVE_RETURN_IF_ERROR(blobs_.CheckRoom(pack_bytes));
  MILSERVE_ASSIGN_OR_RETURN(BlobWriter writer, blobs_.Begin());
  writer_.emplace(std::move(writer));
  return absl::OkStatus();
}

absl::Status Upload::TakeRows(absl::string_view& bytes) {
  const v1::DatasetManifest& manifest = record_.manifest();
  const v1::BagManifest& bag = manifest.bags(static_cast<int>(missing_[bags_done_]));
  const BagView rows(bytes.data(),
                     std::min<size_t>(bytes.size() / row_bytes_, bag.rows() - rows_done_),
                     manifest.features(), ToElementType(manifest.type()));
  const Gaps gaps = manifest.missing_values() ? Gaps::kAllowed : Gaps::kRefused;
  MILSERVE_RETURN_IF_ERROR(Within(CheckValues(rows, rows_done_, gaps), "bag '", bag.id(), "'"));
  bag_hash_.Add(rows.bytes());
  bytes.remove_prefix(rows.bytes().size());
  rows_done_ += rows.rows();
  if (rows_done_ < bag.rows()) return absl::OkStatus();
  rows_done_ = 0;
  ++bags_done_;
  if (bag_hash_.Finish() == bag.sha256()) return absl::OkStatus();
  return Invalid("bag '", bag.id(),
                 "': its features do not have the sha256 in the manifest; did its file change?");
}

absl::Status Upload::Add(absl::string_view bytes) {
  pending_.append(bytes.data(), bytes.size());
  absl::string_view rest = pending_;
  while (bags_done_ < missing_.size() && rest.size() >= row_bytes_)
    MILSERVE_RETURN_IF_ERROR(TakeRows(rest));
  if (bags_done_ == missing_.size() && !rest.empty())
    return Invalid("more bytes were sent than the missing bags hold");
  pending_.erase(0, pending_.size() - rest.size());
  return writer_ ? writer_->Write(bytes) : absl::OkStatus();
}

absl::StatusOr<v1::Dataset> Upload::Finish(const std::string& description) {
  if (bags_done_ < missing_.size()) {
    return Invalid("the upload ended after ", bags_done_, " of the ", missing_.size(),
                   " missing bags");
  }
  if (writer_) MILSERVE_RETURN_IF_ERROR(blobs_.Commit(*writer_, pack_));
  return datasets_.Add(record_, pack_, description);
}

}  // namespace milserve::server
