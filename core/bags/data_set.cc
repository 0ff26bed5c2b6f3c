#include "core/bags/data_set.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <unordered_map>
#include <unordered_set>

#include "core/bags/limits.h"
#include "core/base/spelling.h"
#include "core/base/status.h"

namespace milserve {
namespace {

absl::Status CheckBag(const LabelledBag& bag, size_t features, const Study& study) {
  if (TaskOf(study.outcome).one_class() && bag.label.empty()) {
    return Invalid("it has no label");
  }
  if (bag.covariates.size() != study.covariates.size()) {
    return Invalid("it has ", bag.covariates.size(), " values for ", study.covariates.size(),
                   " covariates");
  }
  if (std::max({bag.id.size(), bag.label.size(), bag.group.size()}) > kMaxTextBytes) {
    return Invalid("its id, label or group is longer than ", kMaxTextBytes, " bytes");
  }
  const size_t rows = bag.instances.rows();
  if (rows == 0) return Invalid("it is empty; a bag needs at least one instance");
  if (rows > kMaxBagRows) return Invalid("it has ", rows, " instances; the limit is ", kMaxBagRows);
  if (bag.instances.features() != features) {
    return Invalid("it has ", bag.instances.features(), " features, but the first bag has ",
                   features);
  }
  return absl::OkStatus();
}

absl::Status CheckFeatures(size_t features, const std::vector<std::string>& names) {
  if (features == 0 || features > kMaxFeatures) {
    return Invalid("the bags have ", features, " features; use 1 to ", kMaxFeatures);
  }
  if (!names.empty() && names.size() != features) {
    return Invalid(names.size(), " feature names were given for ", features, " features");
  }
  for (const std::string& name : names) {
    if (name.size() > kMaxTextBytes) {
      return Invalid("a feature name is longer than ", kMaxTextBytes, " bytes");
    }
  }
  return absl::OkStatus();
}

}  // namespace

uint64_t Fingerprint(absl::string_view sha256) {
  uint64_t prefix = 0;
  std::memcpy(&prefix, sha256.data(), std::min(sha256.size(), sizeof prefix));
  return prefix;
}

absl::StatusOr<DataSet> DataSet::Create(std::vector<LabelledBag> bags,
                                        std::vector<std::string> feature_names, std::string id,
                                        Study study) {
  if (bags.empty() || bags.size() > kMaxBags) {
    return Invalid("the data set has ", bags.size(), " bags; use 1 to ", kMaxBags);
  }
  const size_t features = bags.front().instances.features();
  MILSERVE_RETURN_IF_ERROR(CheckFeatures(features, feature_names));

  DataSet data;
  std::unordered_set<std::string_view> ids;
  std::unordered_map<std::string, uint32_t> named_groups;
  uint32_t groups = 0;
  for (const LabelledBag& bag : bags) {
    MILSERVE_RETURN_IF_ERROR(
        Within(CheckBag(bag, features, study), "bag '", bag.id.substr(0, kMaxTextBytes), "'"));
    if (!ids.insert(bag.id).second) return Invalid("two bags have the id '", bag.id, "'");
    const uint32_t group =
        MeansMissing(bag.group)
            ? groups
            : named_groups.try_emplace(ValueKey(bag.group), groups).first->second;
    if (group == groups) ++groups;
    data.groups_.push_back(group);
  }
  data.grouped_ = !named_groups.empty();
  data.named_groups_ = data.groups_;
  data.study_ = std::move(study);
  data.id_ = std::move(id);
  data.bags_ = std::move(bags);
  data.feature_names_ = std::move(feature_names);
  return data;
}

DataSet DataSet::WithTraits(std::shared_ptr<const BagTraits> traits) const {
  DataSet joined = *this;
  std::vector<uint32_t> parents = All();
  const auto root = [&](uint32_t group) {
    for (; parents[group] != group; group = parents[group]) {
      parents[group] = parents[parents[group]];
    }
    return group;
  };
  for (const auto& [one, other] : traits->copies) {
    const uint32_t earlier = root(groups_[one]);
    const uint32_t own = root(groups_[other]);
    parents[std::max(own, earlier)] = std::min(own, earlier);
    joined.grouped_ |= own != earlier;
  }
  for (uint32_t& group : joined.groups_) group = root(group);
  joined.traits_ = std::move(traits);
  return joined;
}

BagIndexes DataSet::All() const {
  BagIndexes indexes(size());
  std::iota(indexes.begin(), indexes.end(), 0);
  return indexes;
}

size_t DataSet::CountInstances(std::span<const uint32_t> indexes) const {
  size_t instances = 0;
  for (const uint32_t index : indexes) instances += bags_[index].instances.rows();
  return instances;
}

size_t DataSet::CountGroups(std::span<const uint32_t> indexes) const {
  std::unordered_set<uint32_t> seen;
  for (const uint32_t index : indexes) seen.insert(groups_[index]);
  return seen.size();
}

std::vector<BagView> DataSet::Views(std::span<const uint32_t> indexes) const {
  std::vector<BagView> views;
  views.reserve(indexes.size());
  for (const uint32_t index : indexes) views.push_back(bags_[index].instances);
  return views;
}

}  // namespace milserve
