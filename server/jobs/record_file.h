// A blob of messages that are written one after the other, and read one at a time by key.
//
// The messages come first. An index follows with four little-endian 64-bit numbers for each: its
// key, offset and size, and the first 8 bytes of its SHA-256. The index is sorted by key. The file
// ends with the number of messages and 8 bytes that name the format.
#ifndef MILSERVE_SERVER_JOBS_RECORD_FILE_H_
#define MILSERVE_SERVER_JOBS_RECORD_FILE_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "core/base/sha256.h"
#include "google/protobuf/message_lite.h"
#include "server/store/files/blobs.h"

namespace milserve::server {

struct RecordEntry {
  uint64_t key;
  uint64_t offset;
  uint64_t size;
  uint64_t checksum;
};

// For one thread. Leaves nothing behind unless it is finished.
class RecordWriter {
 public:
  static absl::StatusOr<RecordWriter> Begin(const Blobs& blobs);

  // Each key once.
  absl::Status Add(uint64_t key, const google::protobuf::MessageLite& message);
  uint64_t bytes() const { return bytes_; }
  // Returns the blob's name, once it is on disk.
  absl::StatusOr<std::string> Finish() &&;

 private:
  RecordWriter(const Blobs& blobs, BlobWriter writer)
      : blobs_(&blobs), writer_(std::move(writer)) {}
  absl::Status Write(absl::string_view bytes);

  const Blobs* blobs_;
  BlobWriter writer_;
  Sha256 hash_;
  uint64_t bytes_ = 0;
  std::vector<RecordEntry> index_;
};

// Immutable. The blob need not be trusted: damage is DataLoss.
class RecordFile {
 public:
  static absl::StatusOr<RecordFile> Open(const Blobs& blobs, const std::string& name);

  // False, and `message` is left alone, if there is none with that key.
  absl::StatusOr<bool> Read(uint64_t key, google::protobuf::MessageLite& message) const;

 private:
  RecordFile() = default;
  size_t size() const { return index_.size() / sizeof(RecordEntry); }
  RecordEntry EntryAt(size_t position) const;
  absl::Status Damaged() const;

  std::string name_;
  std::unique_ptr<const MappedFile> file_;
  absl::string_view index_;
};

}  // namespace milserve::server

#endif  // MILSERVE_SERVER_JOBS_RECORD_FILE_H_
