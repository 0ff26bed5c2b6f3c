#include "core/evaluation/overlap.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/base/listing.h"
#include "core/base/numbers.h"
#include "core/base/sha256.h"
#include "core/base/spelling.h"

namespace milserve {
namespace {

using GroupKeys = std::set<std::string>;

// More would find smaller overlaps, and tell more about single ids.
constexpr size_t kBitsPerGroup = 32;

GroupKeys KeysOf(const DataSet& data, std::span<const uint32_t> bags) {
  GroupKeys keys;
  for (const uint32_t bag : bags) {
    if (!MeansMissing(data.bag(bag).group)) keys.insert(ValueKey(data.bag(bag).group));
  }
  return keys;
}

// The byte and the bit of a sketch that stand for a group.
std::pair<size_t, uint8_t> BitOf(const std::string& key, size_t bytes) {
  const uint64_t hash = Fingerprint(Sha256::Of(key));
  return {hash / 8 % bytes, 1 << hash % 8};
}

// Those of `keys` that the sketch holds, if they are more than chance would give.
GroupKeys MatchSketch(GroupKeys keys, const std::string& sketch) {
  constexpr double kFalseAlarms = 5e-3;
  if (sketch.empty()) return {};
  const double tried = keys.size();
  std::erase_if(keys, [&](const std::string& key) {
    const auto [byte, bit] = BitOf(key, sketch.size());
    return (sketch[byte] & bit) == 0;
  });
  // Chernoff's bound on the chance of so many hits.
  constexpr double kChance = 1.0 / kBitsPerGroup;
  const double share = keys.size() / (tried + 1e-9);
  const double surprise =
      share * std::log(share / kChance) + (1 - share) * std::log((1 - share) / (1 - kChance));
  return share > kChance && tried * surprise > -std::log(kFalseAlarms) ? keys : GroupKeys();
}

GroupKeys FindSharedGroups(const Model& model, const DataSet& data, const DataSet* training) {
  GroupKeys keys = KeysOf(data, data.All());
  if (training == nullptr) return MatchSketch(std::move(keys), model.records().training_groups());
  const GroupKeys trained = KeysOf(*training, training->All());
  std::erase_if(keys, [&](const std::string& key) { return !trained.contains(key); });
  return keys;
}

}  // namespace

void RecordTrainingBags(const DataSet& data, std::span<const uint32_t> bags, v1::ModelData& model) {
  std::set<uint64_t> contents;
  for (const uint32_t bag : bags) contents.insert(data.content(bag));
  Append(contents, model.mutable_training_contents());
  const GroupKeys keys = KeysOf(data, bags);
  std::string sketch(keys.size() * kBitsPerGroup / 8, '\0');
  for (const std::string& key : keys) {
    const auto [byte, bit] = BitOf(key, sketch.size());
    sketch[byte] = static_cast<char>(sketch[byte] | bit);
  }
  model.set_training_groups(sketch);
}

absl::StatusOr<BagIndexes> FindNewBags(const Model& model, const DataSet& data,
                                       const DataSet* training, OverlapRules rules) {
  const v1::ModelData& records = model.records();
  const std::set<uint64_t> contents(records.training_contents().begin(),
                                    records.training_contents().end());
  const std::set<uint64_t> fingerprints(records.training_bags().begin(),
                                        records.training_bags().end());
  const GroupKeys shared =
      rules.other_cohort ? GroupKeys() : FindSharedGroups(model, data, training);
  std::set<uint32_t> seen_groups;
  size_t same = 0;
  for (const uint32_t bag : data.All()) {
    const bool trained_on =
        contents.contains(data.content(bag)) || fingerprints.contains(data.bag(bag).fingerprint);
    same += trained_on;
    if (trained_on || shared.contains(ValueKey(data.bag(bag).group)))
      seen_groups.insert(data.group(bag));
  }
  BagIndexes fresh;
  std::vector<std::string> seen;
  for (const uint32_t bag : data.All()) {
    if (seen_groups.contains(data.group(bag))) {
      seen.push_back(data.bag(bag).id);
    } else {
      fresh.push_back(bag);
    }
  }
  if (seen.empty() || (rules.leave_out_seen && !fresh.empty())) return fresh;
  std::vector<std::string> causes;
  if (same > 0) causes.push_back(absl::StrCat("it was trained on ", same, " of them"));
  if (same < seen.size()) {
    causes.push_back(absl::StrCat(seen.size() - same, " are of groups that it was trained on"));
  }
  return absl::FailedPreconditionError(absl::StrCat(
      seen.size(), " of the ", data.size(),
      " bags are not new to the model, so the figures would be too good (", Listed(seen),
      "): ", absl::StrJoin(causes, ", and "),
      fresh.empty() ? ". --leave-out-seen (leave_out_seen) would leave none, so test it on other "
                      "bags, or cross-validate"
                    : ". Leave them out with --leave-out-seen (leave_out_seen)",
      same < seen.size() && !shared.empty() ? "; or, if these are other patients whose ids are "
                                              "only alike, give --other-cohort (other_cohort)"
                                            : ""));
}

}  // namespace milserve
