#include "core/evaluation/overlap.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <map>
#include <set>

#include "core/base/listing.h"
#include "core/base/numbers.h"
#include "core/base/sha256.h"
#include "core/base/spelling.h"
#include "core/base/status.h"
#include "core/conventions/groups.h"
#include "core/conventions/stems.h"
#include "core/screening/near_copies.h"

namespace milserve {
namespace {

using GroupKeys = std::set<std::string>;

// More would find smaller overlaps, and tell more about single ids.
constexpr size_t kBitsPerGroup = 32;

GroupKeys GroupsOf(const DataSet& data, std::span<const uint32_t> bags) {
  GroupKeys keys;
  for (const uint32_t bag : bags) {
    if (!MeansMissing(data.bag(bag).group)) keys.insert(ValueKey(data.bag(bag).group));
  }
  return keys;
}

GroupKeys IdPartsOf(const DataSet& data, std::span<const uint32_t> bags) {
  GroupKeys keys;
  for (const uint32_t bag : bags) {
    for (std::string& part : PartsOfId(data.bag(bag).id)) keys.insert(std::move(part));
  }
  return keys;
}

// The byte and the bit of a sketch that stand for a group.
std::pair<size_t, uint8_t> BitOf(const std::string& key, size_t bytes) {
  const uint64_t hash = Fingerprint(Sha256::Of(key));
  return {hash / 8 % bytes, 1 << hash % 8};
}

std::string SketchOf(const GroupKeys& keys) {
  std::string sketch(keys.size() * kBitsPerGroup / 8, '\0');
  for (const std::string& key : keys) {
    const auto [byte, bit] = BitOf(key, sketch.size());
    sketch[byte] = static_cast<char>(sketch[byte] | bit);
  }
  return sketch;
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

// Whose a model's training bags were: exactly if they are at hand, and else by its sketches.
class TrainedSubjects {
 public:
  TrainedSubjects(const v1::ModelData& records, const DataSet* training)
      : records_(records), training_(training) {}

  bool grouped() const { return !records_.training_groups().empty(); }

  GroupKeys AmongGroups(GroupKeys keys) const {
    if (training_ == nullptr) return MatchSketch(std::move(keys), records_.training_groups());
    GroupKeys trained = GroupsOf(*training_, training_->All());
    if (grouped() && trained.empty()) {
      const TextColumn found =
          FindGroupsInIds(training_->bags(), training_->study().outcome).value_or(TextColumn());
      for (const std::string& group : found.cells) trained.insert(ValueKey(group));
    }
    std::erase_if(keys, [&](const std::string& key) { return !trained.contains(key); });
    return keys;
  }

  GroupKeys AmongIds(GroupKeys keys) const {
    if (training_ == nullptr) return MatchSketch(std::move(keys), records_.training_ids());
    const GroupKeys trained = IdPartsOf(*training_, training_->All());
    std::erase_if(keys, [&](const std::string& key) { return !trained.contains(key); });
    return keys;
  }

 private:
  const v1::ModelData& records_;
  const DataSet* training_;
};

// Where neither side has groups, both together may show that stems are subjects.
BagIndexes FindSharedStems(const DataSet& data, const DataSet& training) {
  std::vector<LabelledBag> bags(data.bags().begin(), data.bags().end());
  std::set<std::string> ids;
  for (const LabelledBag& bag : bags) ids.insert(bag.id);
  std::ranges::copy_if(training.bags(), std::back_inserter(bags),
                       [&](const LabelledBag& bag) { return !ids.contains(bag.id); });
  const std::optional<TextColumn> stems = FindStemGroups(bags, data.study().outcome);
  if (!stems) return {};
  const std::set trained(stems->cells.begin() + data.size(), stems->cells.end());
  BagIndexes shared = data.All();
  std::erase_if(shared, [&](uint32_t bag) { return !trained.contains(stems->cells[bag]); });
  return shared;
}

// The bags of subjects that the model was trained on, by their groups or ids.
BagIndexes FindSharedSubjects(const Model& model, const DataSet& data, const DataSet* training) {
  const TrainedSubjects trained(model.records(), training);
  BagIndexes bags = data.All();
  const GroupKeys groups = GroupsOf(data, bags);
  if (!groups.empty()) {
    GroupKeys shared = trained.AmongGroups(groups);
    shared.merge(trained.AmongIds(groups));
    std::erase_if(bags,
                  [&](uint32_t bag) { return !shared.contains(ValueKey(data.bag(bag).group)); });
    return bags;
  }
  if (!trained.grouped())
    return training != nullptr ? FindSharedStems(data, *training) : BagIndexes();
  GroupKeys ids;
  for (const LabelledBag& bag : data.bags()) ids.insert(ValueKey(bag.id));
  GroupKeys shared = trained.AmongGroups(IdPartsOf(data, bags));
  const GroupKeys same_ids = trained.AmongIds(std::move(ids));
  std::erase_if(bags, [&](uint32_t bag) {
    const std::string& id = data.bag(bag).id;
    return !same_ids.contains(ValueKey(id)) &&
           std::ranges::none_of(PartsOfId(id),
                                [&](const auto& part) { return shared.contains(part); });
  });
  return bags;
}

// The bags that the model was trained on, as they were or nearly.
absl::StatusOr<std::set<uint32_t>> FindTrainedBags(const v1::ModelData& records,
                                                   const DataSet& data) {
  const std::set<uint64_t> contents(records.training_contents().begin(),
                                    records.training_contents().end());
  const std::set<uint64_t> fingerprints(records.training_bags().begin(),
                                        records.training_bags().end());
  std::set<uint32_t> found;
  for (const uint32_t bag : data.All()) {
    if (contents.contains(data.traits()->contents[bag]) ||
        fingerprints.contains(data.bag(bag).fingerprint)) {
      found.insert(bag);
    }
  }
  const v1::BagOutlines& kept = records.training_outlines();
  if (std::cmp_not_equal(kept.weights_size(), data.features()) ||
      std::cmp_not_equal(kept.extremes_size(), kept.rows_size() * kOutlineDirections) ||
      !AllWithin(kept.weights(), 1e16) || !AllWithin(kept.extremes(), 1e16)) {
    return found;
  }
  MILSERVE_ASSIGN_OR_RETURN(Outlines both,
                            OutlineBags(data, {kept.weights().begin(), kept.weights().end()}));
  both.rows.insert(both.rows.end(), kept.rows().begin(), kept.rows().end());
  both.extremes.insert(both.extremes.end(), kept.extremes().begin(), kept.extremes().end());
  for (const auto& [one, other] : FindNearCopies(both)) {
    if (one < data.size() && other >= data.size()) found.insert(one);
  }
  return found;
}

}  // namespace

void RecordTrainingBags(const DataSet& data, std::span<const uint32_t> bags, v1::ModelData& model) {
  const BagTraits& traits = *data.traits();
  // In the order of their hashes, which says nothing of whose they are.
  std::map<uint64_t, uint32_t> by_content;
  for (const uint32_t bag : bags) by_content.emplace(traits.contents[bag], bag);
  v1::BagOutlines& outlines = *model.mutable_training_outlines();
  Append(traits.outlines.weights, outlines.mutable_weights());
  for (const auto& [content, bag] : by_content) {
    model.add_training_contents(content);
    outlines.add_rows(traits.outlines.rows[bag]);
    Append(
        std::span(traits.outlines.extremes).subspan(bag * kOutlineDirections, kOutlineDirections),
        outlines.mutable_extremes());
  }
  model.set_training_groups(SketchOf(GroupsOf(data, bags)));
  model.set_training_ids(SketchOf(IdPartsOf(data, bags)));
}

absl::Status AddTrainingBags(const DataSet& data, std::span<const uint32_t> bags,
                             v1::ModelData& model) {
  for (const uint32_t bag : bags) model.add_training_contents(data.traits()->contents[bag]);
  std::ranges::sort(*model.mutable_training_contents());
  v1::BagOutlines& kept = *model.mutable_training_outlines();
  if (std::cmp_not_equal(kept.weights_size(), data.features()) || !AllWithin(kept.weights(), 1e16))
    return absl::OkStatus();
  MILSERVE_ASSIGN_OR_RETURN(const Outlines outlines,
                            OutlineBags(data, {kept.weights().begin(), kept.weights().end()}));
  for (const uint32_t bag : bags) {
    kept.add_rows(outlines.rows[bag]);
    Append(std::span(outlines.extremes).subspan(bag * kOutlineDirections, kOutlineDirections),
           kept.mutable_extremes());
  }
  return absl::OkStatus();
}

absl::StatusOr<BagIndexes> FindNewBags(const Model& model, const DataSet& data,
                                       const DataSet* training, OverlapRules rules) {
  MILSERVE_ASSIGN_OR_RETURN(const std::set<uint32_t> trained,
                            FindTrainedBags(model.records(), data));
  const BagIndexes shared =
      rules.other_cohort ? BagIndexes() : FindSharedSubjects(model, data, training);
  std::set<uint32_t> seen_groups;
  for (const uint32_t bag : trained) seen_groups.insert(data.group(bag));
  for (const uint32_t bag : shared) seen_groups.insert(data.group(bag));
  const size_t same = trained.size();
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
  if (same > 0)
    causes.push_back(absl::StrCat("it was trained on ", same, " of them, or on near copies"));
  if (same < seen.size()) {
    causes.push_back(absl::StrCat(seen.size() - same,
                                  " are of groups that it was trained on, by their groups or ids"));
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
