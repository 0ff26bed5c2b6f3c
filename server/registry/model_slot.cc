#include "server/registry/model_slot.h"

#include <algorithm>
#include <thread>

#include "absl/cleanup/cleanup.h"
#include "core/base/status.h"
#include "core/model/model_file.h"
#include "server/runtime/log.h"
#include "server/store/sql/database.h"

namespace milserve::server {

using std::chrono::milliseconds;

ModelSlot::ModelSlot(v1::ModelId id, uint64_t file_bytes, Reader read)
    : id_(std::move(id)),
      name_(absl::StrCat(id_.name(), ":", id_.version())),
      // Two seconds, and one for each 50 MB.
      patience_(milliseconds(2000 + file_bytes / 50'000)),
      read_(std::move(read)) {}

ModelHandle ModelSlot::Use() {
  const std::lock_guard lock(mutex_);
  last_use_ = Clock::now();
  return loaded_;
}

absl::StatusOr<ModelHandle> ModelSlot::Load(StillWanted still_wanted) {
  constexpr int kMostWaitingWhenLate = 8;
  std::unique_lock lock(mutex_);
  ++waiting_;
  const absl::Cleanup leave = [&] {
    if (!lock.owns_lock()) lock.lock();
    --waiting_;
  };
  while (true) {
    last_use_ = Clock::now();
    if (loaded_ != nullptr) return loaded_;
    StartIfDue();
    if (!loading_since_) return error_;
    if (Clock::now() > *loading_since_ + patience_) {
      MILSERVE_RETURN_IF_ERROR(Fault());
      if (waiting_ > kMostWaitingWhenLate) {
        return absl::UnavailableError(
            absl::StrCat("model ", name_, " is still being loaded; try again later"));
      }
    }
    if (load_ended_.wait_for(lock, milliseconds(10), [this] { return !loading_since_; })) continue;
    lock.unlock();
    MILSERVE_RETURN_IF_ERROR(still_wanted());
    lock.lock();
  }
}

void ModelSlot::StartIfDue() {
  if (loading_since_ || Clock::now() < next_try_) return;
  try {
    std::thread([self = shared_from_this()] { self->ReadAndPublish(); }).detach();
    loading_since_ = Clock::now();
  } catch (const std::system_error&) {
    error_ = absl::ResourceExhaustedError(
        absl::StrCat("there is no thread to load model ", name_, " on; try again later"));
  }
}

void ModelSlot::ReadAndPublish() {
  ModelHandle loaded;
  // Without a message, it needs no memory.
  absl::Status error(absl::StatusCode::kResourceExhausted, "");
  try {
    const absl::Status status = WithoutExceptions([&] {
      MILSERVE_ASSIGN_OR_RETURN(const std::string file, read_());
      MILSERVE_ASSIGN_OR_RETURN(const OpenedModel opened, ReadModelFile(file));
      loaded = std::make_shared<ServedModel>(ServedModel{id_, opened.model});
      return absl::OkStatus();
    });
    // A lack of memory is no fault of the file.
    const bool damaged = !status.ok() && !absl::IsResourceExhausted(status);
    error = Within(damaged ? absl::DataLossError(status.message()) : status, "model ", name_,
                   " cannot be loaded");
    if (damaged && fault().ok())
      Log(Level::kError, "model failed to load", {{"model", name_}, {"error", status.ToString()}});
  } catch (const std::bad_alloc&) {
    if (!error.ok()) loaded.reset();
  }
  const std::lock_guard lock(mutex_);
  loaded_ = std::move(loaded);
  error_ = std::move(error);
  // A file may be restored. To find that out takes at most a twentieth of the time.
  const Clock::time_point now = Clock::now();
  if (!error_.ok()) {
    next_try_ = now + std::clamp<Clock::duration>(20 * (now - *loading_since_), milliseconds(1000),
                                                  milliseconds(60'000));
  }
  loading_since_.reset();
  load_ended_.notify_all();
}

void ModelSlot::RetryIfDue() {
  const std::lock_guard lock(mutex_);
  if (!error_.ok()) StartIfDue();
}

void ModelSlot::Unload() {
  const std::lock_guard lock(mutex_);
  // Those who wait for it get it first.
  if (waiting_ == 0) loaded_.reset();
}

void ModelSlot::AwaitRest(Clock::time_point deadline) const {
  std::unique_lock lock(mutex_);
  load_ended_.wait_until(lock, deadline, [this] { return !loading_since_; });
}

absl::Status ModelSlot::Fault() const {
  if (absl::IsDataLoss(error_)) return error_;
  if (!loading_since_ || Clock::now() < *loading_since_ + 10 * patience_) return absl::OkStatus();
  return absl::UnavailableError(absl::StrCat(
      "model ", name_, " cannot be loaded: reading its file hangs; check the store's disk"));
}

absl::Status ModelSlot::fault() const {
  const std::lock_guard lock(mutex_);
  return Fault();
}

// Each point is held twice: by its member, and laid out for the kernels.
size_t ModelSlot::bytes() const {
  const std::lock_guard lock(mutex_);
  return loaded_ ? 2 * sizeof(float) * loaded_->model->work_per_row() : 0;
}

ModelSlot::Clock::time_point ModelSlot::last_use() const {
  const std::lock_guard lock(mutex_);
  return last_use_;
}

}  // namespace milserve::server
