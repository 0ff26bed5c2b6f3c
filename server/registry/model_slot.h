#ifndef MILSERVE_SERVER_REGISTRY_MODEL_SLOT_H_
#define MILSERVE_SERVER_REGISTRY_MODEL_SLOT_H_

#include <chrono>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/model/model.h"
#include "milserve/v1/common.pb.h"

namespace milserve::server {

// Holding one keeps its version alive, whatever happens to the name.
struct ServedModel {
  v1::ModelId id;
  ModelPtr model;
  // Not empty if a bare name was asked for, and this version stands in for a damaged one.
  std::string warning = {};
};
using ModelHandle = std::shared_ptr<const ServedModel>;

// Not OK once the caller no longer wants to wait.
using StillWanted = absl::FunctionRef<absl::Status()>;

// One version's file, and its model while that is in memory. The file is read on a thread of its
// own, so a disk that hangs holds nothing else. Must be owned by a shared_ptr. Thread-safe.
class ModelSlot : public std::enable_shared_from_this<ModelSlot> {
 public:
  using Clock = std::chrono::steady_clock;
  // May outlive the registry, so it must own what it uses.
  using Reader = std::function<absl::StatusOr<std::string>()>;

  ModelSlot(v1::ModelId id, uint64_t file_bytes, Reader read);

  absl::StatusOr<std::string> ReadFile() const { return read_(); }

  // Null unless it is in memory.
  ModelHandle Use();
  // DataLoss if the file is damaged. Unavailable if the load is overdue, or is late and has many
  // callers waiting.
  absl::StatusOr<ModelHandle> Load(StillWanted still_wanted);
  // If it is damaged, now and then looks in the background whether its file has been restored.
  void RetryIfDue();
  void Unload();
  // Returns when no load runs, or at `deadline`.
  void AwaitRest(Clock::time_point deadline) const;

  // Why it cannot serve: its file is damaged, or its load is overdue. Else OK.
  absl::Status fault() const;
  // In memory; 0 unless it is loaded.
  size_t bytes() const;
  Clock::time_point last_use() const;

 private:
  // Both need the lock.
  absl::Status Fault() const;
  void StartIfDue();

  void ReadAndPublish();

  const v1::ModelId id_;
  const std::string name_;
  // A load that takes longer is late, and one that takes ten times as long is overdue.
  const Clock::duration patience_;
  const Reader read_;

  // Never held while loading.
  mutable std::mutex mutex_;
  mutable std::condition_variable load_ended_;
  std::optional<Clock::time_point> loading_since_;
  int waiting_ = 0;
  ModelHandle loaded_;
  // Of the last load.
  absl::Status error_;
  Clock::time_point next_try_;
  Clock::time_point last_use_;
};

}  // namespace milserve::server

#endif  // MILSERVE_SERVER_REGISTRY_MODEL_SLOT_H_
