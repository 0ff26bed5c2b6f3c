#ifndef MILSERVE_CORE_CONVENTIONS_PARTITION_H_
#define MILSERVE_CORE_CONVENTIONS_PARTITION_H_

#include <cstdint>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace milserve {

// Bags, divided into sets.
struct Partition {
  // Those of one key are a set. An empty key is a set of its own.
  template <typename Texts>
  static Partition ByKeys(const Texts& keys) {
    Partition partition;
    std::unordered_map<std::string_view, uint32_t> first_bags;
    for (const auto& key : keys) {
      const uint32_t bag = partition.first.size();
      partition.first.push_back(key.empty() ? bag : first_bags.emplace(key, bag).first->second);
      partition.sets += partition.first.back() == bag;
    }
    return partition;
  }

  // Whether each set of `finer` lies within one of these.
  bool Contains(const Partition& finer) const {
    for (size_t bag = 0; bag < first.size(); ++bag) {
      if (first[bag] != first[finer.first[bag]]) return false;
    }
    return true;
  }

  // For each bag, the first bag of its set.
  std::vector<uint32_t> first;
  size_t sets = 0;
};

}  // namespace milserve

#endif  // MILSERVE_CORE_CONVENTIONS_PARTITION_H_
