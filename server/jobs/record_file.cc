#include "server/jobs/record_file.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "absl/strings/escaping.h"
#include "core/bags/data_set.h"
#include "core/base/status.h"

namespace milserve::server {
namespace {

static_assert(std::endian::native == std::endian::little);

struct Trailer {
  uint64_t count = 0;
  // "milrecs1".
  uint64_t format = 0x31736365726C696D;
};

}  // namespace

absl::StatusOr<RecordWriter> RecordWriter::Begin(const Blobs& blobs) {
  MILSERVE_ASSIGN_OR_RETURN(BlobWriter writer, blobs.Begin());
  return RecordWriter(blobs, std::move(writer));
}

absl::Status RecordWriter::Write(absl::string_view bytes) {
  hash_.Add(bytes);
  bytes_ += bytes.size();
  return writer_.Write(bytes);
}

absl::Status RecordWriter::Add(uint64_t key, const google::protobuf::MessageLite& message) {
  const std::string bytes = message.SerializeAsString();
  MILSERVE_RETURN_IF_ERROR(blobs_->CheckRoom(bytes.size()));
  index_.push_back({key, bytes_, bytes.size(), Fingerprint(Sha256::Of(bytes))});
  return Write(bytes);
}

absl::StatusOr<std::string> RecordWriter::Finish() && {
  std::ranges::sort(index_, {}, &RecordEntry::key);
  const Trailer trailer{index_.size()};
  MILSERVE_RETURN_IF_ERROR(
      Write({reinterpret_cast<const char*>(index_.data()), index_.size() * sizeof(RecordEntry)}));
  MILSERVE_RETURN_IF_ERROR(Write({reinterpret_cast<const char*>(&trailer), sizeof(trailer)}));
  std::string name = absl::BytesToHexString(hash_.Finish());
  MILSERVE_RETURN_IF_ERROR(blobs_->Commit(writer_, name));
  return name;
}

absl::StatusOr<RecordFile> RecordFile::Open(const Blobs& blobs, const std::string& name) {
  RecordFile records;
  records.name_ = name;
  MILSERVE_ASSIGN_OR_RETURN(records.file_, blobs.Map(name));
  absl::string_view bytes = records.file_->bytes();
  if (bytes.size() < sizeof(Trailer)) return records.Damaged();
  bytes.remove_suffix(sizeof(Trailer));
  Trailer trailer;
  std::memcpy(&trailer, bytes.data() + bytes.size(), sizeof(trailer));
  if (trailer.format != Trailer().format || trailer.count > bytes.size() / sizeof(RecordEntry))
    return records.Damaged();
  records.index_ = bytes.substr(bytes.size() - trailer.count * sizeof(RecordEntry));
  return records;
}

absl::StatusOr<bool> RecordFile::Read(uint64_t key, google::protobuf::MessageLite& message) const {
  size_t low = 0;
  for (size_t high = size(); low < high;) {
    const size_t middle = (low + high) / 2;
    if (EntryAt(middle).key < key) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  if (low == size() || EntryAt(low).key != key) return false;
  const RecordEntry entry = EntryAt(low);
  const absl::string_view bytes = absl::ClippedSubstr(file_->bytes(), entry.offset, entry.size);
  if (bytes.size() > INT32_MAX || Fingerprint(Sha256::Of(bytes)) != entry.checksum ||
      !message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    return Damaged();
  }
  return true;
}

RecordEntry RecordFile::EntryAt(size_t position) const {
  RecordEntry entry{};
  std::memcpy(&entry, index_.data() + position * sizeof(entry), sizeof(entry));
  return entry;
}

absl::Status RecordFile::Damaged() const {
  return absl::DataLossError(
      absl::StrCat("the stored file blobs/", name_,
                   " is damaged; restore it from a backup, or run the evaluation again"));
}

}  // namespace milserve::server
