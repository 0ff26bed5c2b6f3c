#include "server/registry/registry.h"

#include <algorithm>

#include "core/base/status.h"
#include "core/model/model_file.h"
#include "server/runtime/log.h"

namespace milserve::server {

// One version's file, and its model while that is in memory.
class Registry::Slot {
 public:
  using Clock = std::chrono::steady_clock;
  using Reader = std::function<absl::StatusOr<std::string>()>;

  Slot(v1::ModelId id, Reader read) : id_(std::move(id)), read_(std::move(read)) {}

  absl::StatusOr<std::string> ReadFile() const { return read_(); }

  ModelHandle Use() {
    const std::lock_guard lock(mutex_);
    last_use_ = Clock::now();
    return loaded_;
  }

  absl::StatusOr<ModelHandle> Load() {
    const std::lock_guard loading(load_mutex_);
    if (ModelHandle loaded = Use()) return loaded;
    // A file may be restored, so a failure is remembered only briefly.
    if (!error().ok() && Clock::now() < failed_at_ + std::chrono::seconds(1)) return error();
    const absl::StatusOr<std::string> file = read_();
    const absl::StatusOr<OpenedModel> opened = file.ok() ? ReadModelFile(*file) : file.status();
    const std::string name = absl::StrCat(id_.name(), ":", id_.version());
    const std::lock_guard lock(mutex_);
    if (opened.ok()) {
      error_ = absl::OkStatus();
      return loaded_ = std::make_shared<ServedModel>(id_, opened->model);
    }
    if (error_.ok())
      Log(Level::kError, "model failed to load",
          {{"model", name}, {"error", opened.status().ToString()}});
    failed_at_ = Clock::now();
    return error_ = absl::DataLossError(
               absl::StrCat("model ", name, " cannot be loaded: ", opened.status().message()));
  }

  void Unload() {
    const std::lock_guard lock(mutex_);
    loaded_.reset();
  }

  // Each point is held twice: by its member, and laid out for the kernels.
  size_t bytes() const {
    const std::lock_guard lock(mutex_);
    return loaded_ ? 2 * sizeof(float) * loaded_->model->work_per_row() : 0;
  }
  Clock::time_point last_use() const {
    const std::lock_guard lock(mutex_);
    return last_use_;
  }
  absl::Status error() const {
    const std::lock_guard lock(mutex_);
    return error_;
  }

 private:
  const v1::ModelId id_;
  const Reader read_;
  std::mutex load_mutex_;
  Clock::time_point failed_at_;
  // Never held while loading.
  mutable std::mutex mutex_;
  ModelHandle loaded_;
  absl::Status error_;
  Clock::time_point last_use_;
};

Registry::Registry(const Store* store, size_t memory) : store_(store), memory_(memory) {}
Registry::~Registry() = default;

void Registry::Insert(Catalog& catalog, const Entry& entry) {
  const v1::ModelId& id = entry.version.id();
  catalog[{id.name(), id.version()}] = entry;
  if (entry.version.serving()) catalog[{id.name(), 0}] = entry;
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
  const auto slot =
      std::make_shared<Slot>(version.id(), [bytes = std::move(bytes)] { return bytes; });
  Insert(files_, {version, slot});
  catalog_ = std::make_shared<Catalog>(files_);
  return slot->Load().status();
}

absl::Status Registry::CheckWritable(const std::string& name) const {
  if (!files_.contains({name, 0})) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat(
      "'", name, "' is a file given with --model, and cannot be changed; use another name"));
}

absl::Status Registry::Refresh() {
  if (store_ == nullptr) return absl::OkStatus();
  MILSERVE_ASSIGN_OR_RETURN(const int64_t generation, store_->models().Generation());
  if (generation == generation_) return absl::OkStatus();
  const std::lock_guard refreshing(refresh_mutex_);
  if (generation == generation_) return absl::OkStatus();
  MILSERVE_ASSIGN_OR_RETURN(const std::vector<StoredVersion> versions, store_->models().List());
  const std::shared_ptr<const Catalog> before = Snapshot();
  const auto after = std::make_shared<Catalog>(files_);
  size_t used = LoadedBytes(*before);
  std::vector<std::shared_ptr<Slot>> retired;
  for (const StoredVersion& stored : versions) {
    const v1::ModelId& id = stored.version.id();
    if (files_.contains({id.name(), 0})) continue;
    const auto known = before->find({id.name(), id.version()});
    const bool is_new =
        known == before->end() || known->second.version.id().digest() != id.digest();
    const auto slot =
        is_new ? std::make_shared<Slot>(
                     id, [store = store_, blob = stored.blob] { return store->blobs().Get(blob); })
               : known->second.slot;
    const bool was_serving = !is_new && known->second.version.serving();
    if (stored.version.serving() && !was_serving && used < memory_ && slot->Load().ok())
      used += slot->bytes();
    if (was_serving && !stored.version.serving()) retired.push_back(slot);
    Insert(*after, {stored.version, slot});
  }
  {
    const std::lock_guard lock(catalog_mutex_);
    catalog_ = after;
  }
  generation_ = generation;
  for (const std::shared_ptr<Slot>& slot : retired) slot->Unload();
  return absl::OkStatus();
}

std::shared_ptr<const Registry::Catalog> Registry::Snapshot() const {
  const std::lock_guard lock(catalog_mutex_);
  return catalog_;
}

absl::StatusOr<Registry::Entry> Registry::Find(const v1::ModelRef& ref) const {
  MILSERVE_RETURN_IF_ERROR(CheckModelName(ref.name()));
  const std::shared_ptr<const Catalog> catalog = Snapshot();
  const auto found = catalog->find({ref.name(), ref.version()});
  if (found == catalog->end()) return NoSuchModel(ref);
  return found->second;
}

ModelHandle Registry::GetLoaded(const v1::ModelRef& ref) const {
  const std::shared_ptr<const Catalog> catalog = Snapshot();
  const auto found = catalog->find({ref.name(), ref.version()});
  return found == catalog->end() ? nullptr : found->second.slot->Use();
}

absl::StatusOr<ModelHandle> Registry::Get(const v1::ModelRef& ref) {
  if (ModelHandle loaded = GetLoaded(ref)) return loaded;
  // Another node may have just published it.
  if (absl::IsNotFound(Find(ref).status())) MILSERVE_RETURN_IF_ERROR(Refresh());
  MILSERVE_ASSIGN_OR_RETURN(const Entry entry, Find(ref));
  MILSERVE_ASSIGN_OR_RETURN(ModelHandle loaded, entry.slot->Load());
  Trim(entry.slot.get());
  return loaded;
}

size_t Registry::LoadedBytes(const Catalog& catalog) {
  size_t bytes = 0;
  for (const auto& [key, entry] : catalog) bytes += key.second == 0 ? 0 : entry.slot->bytes();
  return bytes;
}

void Registry::Trim(const Slot* keep) const {
  const std::shared_ptr<const Catalog> catalog = Snapshot();
  size_t used = LoadedBytes(*catalog);
  if (used <= memory_) return;
  std::multimap<Slot::Clock::time_point, Slot*> by_last_use;
  for (const auto& [key, entry] : *catalog) {
    if (key.second != 0 && entry.slot.get() != keep)
      by_last_use.emplace(entry.slot->last_use(), entry.slot.get());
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
  return entry.slot->ReadFile();
}

std::vector<v1::ModelVersion> Registry::List() const {
  const std::shared_ptr<const Catalog> catalog = Snapshot();
  std::vector<v1::ModelVersion> versions;
  for (const auto& [key, entry] : *catalog) {
    if (key.second != 0)
      versions.emplace_back(entry.version).set_error(std::string(entry.slot->error().message()));
  }
  return versions;
}

size_t Registry::CountLoaded() const {
  const std::shared_ptr<const Catalog> catalog = Snapshot();
  return std::ranges::count_if(*catalog, [](const auto& item) {
    return item.first.second != 0 && item.second.slot->bytes() > 0;
  });
}

}  // namespace milserve::server
