#include "server/registry/registry.h"

#include <algorithm>
#include <map>
#include <thread>

#include "core/base/status.h"
#include "core/model/model_file.h"
#include "server/runtime/log.h"

namespace milserve::server {
namespace {

using std::chrono::milliseconds;

// How long a change of the catalog waits for its models, and the end of the process for any load.
constexpr milliseconds kLoadingTime(3000);

ModelHandle WithWarning(ModelHandle loaded, const v1::ModelVersion& version) {
  if (loaded == nullptr || version.stands_in_for() == 0) return loaded;
  return std::make_shared<ServedModel>(
      ServedModel{loaded->id, loaded->model,
                  absl::StrCat("version ", version.stands_in_for(), " of '", loaded->id.name(),
                               "' cannot be loaded, so version ", loaded->id.version(),
                               " answers in its place; `milserve models list` says why")});
}

bool Serves(const Catalog& catalog, const Catalog::Entry& entry) {
  const Catalog::Entry* const served = catalog.Find(entry.version.id().name(), 0);
  return served != nullptr && served->slot == entry.slot;
}

}  // namespace

Registry::Registry(const Store* store, size_t memory) : store_(store), memory_(memory) {}

Registry::~Registry() {
  const auto deadline = ModelSlot::Clock::now() + kLoadingTime;
  for (const auto& entry : catalog_->versions()) entry->slot->AwaitRest(deadline);
}

absl::Status Registry::AddFile(const std::string& name, std::string bytes) {
  MILSERVE_RETURN_IF_ERROR(CheckModelName(name));
  if (!CheckWritable(name).ok()) return Invalid("the name '", name, "' is given twice");
  MILSERVE_ASSIGN_OR_RETURN(const OpenedModel opened, ReadModelFile(bytes));
  v1::ModelVersion version;
  version.mutable_id()->set_name(name);
  version.mutable_id()->set_version(1);
  version.mutable_id()->set_digest(opened.digest);
  version.set_serving(true);
  version.set_file_bytes(bytes.size());
  const auto slot = std::make_shared<ModelSlot>(version.id(), version.file_bytes(),
                                                [bytes = std::move(bytes)] { return bytes; });
  files_.Put({version, slot});
  catalog_ = std::make_shared<Catalog>(files_);
  return slot->Load(absl::OkStatus).status();
}

absl::Status Registry::CheckWritable(const std::string& name) const {
  if (files_.Find(name, 0) == nullptr) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat(
      "'", name, "' is a file given with --model, and cannot be changed; use another name"));
}

// Each change is one generation. So if there are as many unknown versions, each change added one.
absl::StatusOr<std::vector<StoredVersion>> Registry::ReadAdditions(const Catalog& before,
                                                                   int64_t generation) const {
  const int64_t changes = generation - before.generation;
  std::vector<StoredVersion> newest;
  if (before.generation < 0 || changes <= 0 || !before.faulty.empty()) return newest;
  MILSERVE_ASSIGN_OR_RETURN(newest, store_->models().ListNewest(changes));
  MILSERVE_ASSIGN_OR_RETURN(const int64_t afterwards, store_->models().Generation());
  const auto is_new = [&](const StoredVersion& stored) {
    const v1::ModelId& id = stored.version.id();
    return files_.Find(id.name(), 0) == nullptr && before.Find(id.name(), id.version()) == nullptr;
  };
  if (afterwards != generation || std::ranges::count_if(newest, is_new) != changes) newest.clear();
  return newest;
}

absl::StatusOr<Catalog> Registry::ReadCatalog(const Catalog& before, int64_t generation) const {
  MILSERVE_ASSIGN_OR_RETURN(std::vector<StoredVersion> versions, ReadAdditions(before, generation));
  Catalog catalog = versions.empty() ? files_ : before;
  if (versions.empty()) {
    MILSERVE_ASSIGN_OR_RETURN(versions, store_->models().List());
    // The database may collate otherwise.
    std::ranges::stable_sort(versions, {}, [](const StoredVersion& stored) -> auto& {
      return stored.version.id().name();
    });
  }
  catalog.generation = generation;
  for (const StoredVersion& stored : versions) {
    const v1::ModelId& id = stored.version.id();
    if (files_.Find(id.name(), 0) != nullptr) continue;
    const Entry* const known = before.Find(id.name(), id.version());
    const auto read = [blobs = store_->blobs(), blob = stored.blob] { return blobs.Get(blob); };
    catalog.Put(
        {stored.version, known != nullptr && known->version.id().digest() == id.digest()
                             ? known->slot
                             : std::make_shared<ModelSlot>(id, stored.version.file_bytes(), read)});
  }
  return catalog;
}

absl::Status Registry::Prepare(const Catalog& before, Catalog& after) const {
  const auto deadline = ModelSlot::Clock::now() + kLoadingTime;
  size_t used = before.LoadedBytes();
  // False if it is known to be faulty. A load that takes too long goes on in the background.
  const auto load = [&](const Entry& entry) {
    if (used < memory_ && entry.slot->bytes() == 0 && !Serves(before, entry)) {
      const auto end = std::max(deadline, ModelSlot::Clock::now() + milliseconds(50));
      const auto in_time = [end] {
        return ModelSlot::Clock::now() < end ? absl::OkStatus() : absl::CancelledError();
      };
      if (entry.slot->Load(in_time).ok()) used += entry.slot->bytes();
    }
    const absl::Status fault = entry.slot->fault();
    if (fault.ok()) return true;
    // A load that hangs cannot report itself.
    if (absl::IsUnavailable(fault) && std::ranges::count(before.faulty, entry.slot) == 0)
      Log(Level::kError, "model load hangs", {{"error", std::string(fault.message())}});
    after.faulty.push_back(entry.slot);
    return false;
  };
  for (const auto& entry : Catalog::Entries(after.served())) {
    if (load(*entry) || entry->version.pinned()) continue;
    const std::string& name = entry->version.id().name();
    const uint64_t wanted = entry->version.id().version();
    MILSERVE_ASSIGN_OR_RETURN(const std::vector<uint64_t> older, store_->models().StandIns(name));
    for (const uint64_t version : older) {
      const Entry* const found = after.Find(name, version);
      if (found == nullptr || !load(*found)) continue;
      Entry stand_in = *found;
      stand_in.version.set_serving(true);
      stand_in.version.set_stands_in_for(wanted);
      if (!Serves(before, stand_in) || before.Find(name, 0)->version.stands_in_for() != wanted) {
        Log(Level::kWarning, "an older version stands in",
            {{"model", absl::StrCat(name, ":", wanted)},
             {"stand_in", absl::StrCat(name, ":", version)},
             {"error", std::string(entry->slot->fault().message())}});
      }
      after.Put(std::move(stand_in));
      break;
    }
  }
  return absl::OkStatus();
}

absl::Status Registry::Refresh(StillWanted still_wanted) {
  if (store_ == nullptr) return absl::OkStatus();
  std::shared_ptr<const Catalog> before = Snapshot();
  for (const std::shared_ptr<ModelSlot>& slot : before->faulty) slot->RetryIfDue();
  MILSERVE_ASSIGN_OR_RETURN(const int64_t generation, store_->models().Generation());
  std::unique_lock refreshing(refresh_mutex_, std::defer_lock);
  while (true) {
    before = Snapshot();
    if (before->generation == generation && !before->IsOutdated()) return absl::OkStatus();
    if (refreshing.owns_lock()) break;
    if (refreshing.try_lock()) continue;
    MILSERVE_RETURN_IF_ERROR(still_wanted());
    std::this_thread::sleep_for(milliseconds(2));
  }
  MILSERVE_ASSIGN_OR_RETURN(Catalog read, ReadCatalog(*before, generation));
  MILSERVE_RETURN_IF_ERROR(Prepare(*before, read));
  const auto after = std::make_shared<const Catalog>(std::move(read));
  {
    const std::lock_guard lock(catalog_mutex_);
    catalog_ = after;
  }
  for (const auto& entry : before->served()) {
    if (!Serves(*after, *entry)) entry->slot->Unload();
  }
  return absl::OkStatus();
}

std::shared_ptr<const Catalog> Registry::Snapshot() const {
  const std::lock_guard lock(catalog_mutex_);
  return catalog_;
}

absl::StatusOr<Registry::Entry> Registry::Find(const v1::ModelRef& ref) const {
  MILSERVE_RETURN_IF_ERROR(CheckModelName(ref.name()));
  const std::shared_ptr<const Catalog> catalog = Snapshot();
  const Entry* const entry = catalog->Find(ref.name(), ref.version());
  if (entry == nullptr) return NoSuchModel(ref);
  return *entry;
}

ModelHandle Registry::GetLoaded(const v1::ModelRef& ref) const {
  const std::shared_ptr<const Catalog> catalog = Snapshot();
  const Entry* const entry = catalog->Find(ref.name(), ref.version());
  if (entry == nullptr) return nullptr;
  return ref.version() == 0 ? WithWarning(entry->slot->Use(), entry->version) : entry->slot->Use();
}

absl::StatusOr<ModelHandle> Registry::Get(const v1::ModelRef& ref, StillWanted still_wanted) {
  if (ModelHandle loaded = GetLoaded(ref)) return loaded;
  // Another node may have just published it.
  if (absl::IsNotFound(Find(ref).status())) MILSERVE_RETURN_IF_ERROR(Refresh(still_wanted));
  MILSERVE_ASSIGN_OR_RETURN(Entry entry, Find(ref));
  while (true) {
    absl::StatusOr<ModelHandle> loaded = entry.slot->Load(still_wanted);
    if (loaded.ok()) {
      Trim(entry.slot.get());
      return ref.version() == 0 ? WithWarning(*std::move(loaded), entry.version) : loaded;
    }
    // It may have a stand-in, or its file may be gone because it was just deleted.
    if (entry.slot->fault().ok() || !Refresh(still_wanted).ok()) return loaded;
    const std::shared_ptr<ModelSlot> failed = entry.slot;
    MILSERVE_ASSIGN_OR_RETURN(entry, Find(ref));
    if (entry.slot == failed) return loaded;
  }
}

void Registry::Trim(const ModelSlot* keep) const {
  const std::shared_ptr<const Catalog> catalog = Snapshot();
  size_t used = catalog->LoadedBytes();
  if (used <= memory_) return;
  std::multimap<ModelSlot::Clock::time_point, ModelSlot*> by_last_use;
  for (const auto& entry : catalog->versions()) {
    if (entry->slot.get() != keep) by_last_use.emplace(entry->slot->last_use(), entry->slot.get());
  }
  for (const auto& [time, slot] : by_last_use) {
    if (used <= memory_) break;
    used -= std::min(used, slot->bytes());
    slot->Unload();
  }
}

absl::StatusOr<v1::ModelVersion> Registry::Describe(const v1::ModelRef& ref) const {
  MILSERVE_ASSIGN_OR_RETURN(const Entry entry, Find(ref));
  return entry.version;
}

absl::StatusOr<std::string> Registry::ReadFile(const v1::ModelRef& ref) const {
  MILSERVE_ASSIGN_OR_RETURN(const Entry entry, Find(ref));
  // Another read would hang too.
  if (absl::Status fault = entry.slot->fault(); absl::IsUnavailable(fault)) return fault;
  return entry.slot->ReadFile();
}

std::vector<v1::ModelVersion> Registry::List() const {
  const std::shared_ptr<const Catalog> catalog = Snapshot();
  std::vector<v1::ModelVersion> versions;
  for (const auto& entry : catalog->versions())
    versions.emplace_back(entry->version).set_error(std::string(entry->slot->fault().message()));
  return versions;
}

size_t Registry::CountLoaded() const {
  const std::shared_ptr<const Catalog> catalog = Snapshot();
  return std::ranges::count_if(catalog->versions(),
                               [](const auto& entry) { return entry->slot->bytes() > 0; });
}

}  // namespace milserve::server
