#include "server/registry/catalog.h"

#include <algorithm>

namespace milserve::server {
namespace {

using EntryPtr = Catalog::Entries::value_type;

std::string_view NameOf(const EntryPtr& entry) { return entry->version.id().name(); }

std::pair<std::string_view, uint64_t> KeyOf(const EntryPtr& entry) {
  return {NameOf(entry), entry->version.id().version()};
}

template <typename Key>
const Catalog::Entry* FindIn(const Catalog::Entries& entries, Key (*key_of)(const EntryPtr&),
                             const std::type_identity_t<Key>& key) {
  const auto at = std::ranges::lower_bound(entries, key, {}, key_of);
  return at != entries.end() && key_of(*at) == key ? at->get() : nullptr;
}

template <typename Key>
void PutIn(Catalog::Entries& entries, Key (*key_of)(const EntryPtr&), const EntryPtr& entry) {
  const auto at = std::ranges::lower_bound(entries, key_of(entry), {}, key_of);
  if (at != entries.end() && key_of(*at) == key_of(entry)) {
    *at = entry;
  } else {
    entries.insert(at, entry);
  }
}

}  // namespace

void Catalog::Put(Entry entry) {
  const auto shared = std::make_shared<const Entry>(std::move(entry));
  if (shared->version.serving()) {
    if (const Entry* const earlier = Find(shared->version.id().name(), 0)) {
      const auto demoted = std::make_shared<Entry>(*earlier);
      demoted->version.set_serving(false);
      PutIn(versions_, KeyOf, demoted);
    }
    PutIn(served_, NameOf, shared);
  }
  PutIn(versions_, KeyOf, shared);
}

const Catalog::Entry* Catalog::Find(const std::string& name, uint64_t version) const {
  return version == 0 ? FindIn(served_, NameOf, name) : FindIn(versions_, KeyOf, {name, version});
}

bool Catalog::IsOutdated() const {
  const auto newly_faulty = [this](const EntryPtr& entry) {
    return !entry->slot->fault().ok() && std::ranges::count(faulty, entry->slot) == 0;
  };
  return std::ranges::any_of(faulty, [](const auto& slot) { return slot->fault().ok(); }) ||
         std::ranges::any_of(served_, newly_faulty);
}

size_t Catalog::LoadedBytes() const {
  size_t bytes = 0;
  for (const EntryPtr& entry : versions_) bytes += entry->slot->bytes();
  return bytes;
}

}  // namespace milserve::server
