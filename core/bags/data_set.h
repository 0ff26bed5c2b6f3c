#ifndef MILSERVE_CORE_BAGS_DATA_SET_H_
#define MILSERVE_CORE_BAGS_DATA_SET_H_

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "core/bags/bag_view.h"
#include "core/figures/tasks.h"
#include "milserve/v1/extraction.pb.h"

namespace milserve {

struct LabelledBag {
  std::string id;
  // Classes only.
  std::string label = {};
  // Bags of one group stay on one side of every split. Empty means a group of its own.
  std::string group = {};
  BagView instances;
  // How a model of format 1 knows its training bags; see Fingerprint. 0 if unknown.
  uint64_t fingerprint = 0;
  // The outcome of any task but classes, and the covariates, as in v1::BagManifest.
  std::vector<double> values = {};
  std::vector<std::string> covariates = {};
};

// What the bags' `values` and `covariates` mean, and how the bags were made, as in
// v1::DatasetManifest.
struct Study {
  v1::Outcome outcome = {};
  std::vector<v1::Covariate> covariates = {};
  std::string encoder = {};
  std::string bag_by = {};
  v1::Extraction extraction = {};
  // How many of the last features an intake made from types and neighbours. No rule judges those.
  size_t added_features = 0;
};

// The first 8 bytes of the SHA-256 of a bag's features.
uint64_t Fingerprint(absl::string_view sha256);

// Positions in a DataSet. A fold is one of these, never a copy of features.
using BagIndexes = std::vector<uint32_t>;

// As v1::BagOutlines.
struct Outlines {
  std::vector<float> weights = {};
  // Without those that have a missing value.
  std::vector<uint32_t> rows = {};
  std::vector<float> extremes = {};
};

// What one reading of all features showed.
struct BagTraits {
  // For each bag, a hash of its instances in any order.
  std::vector<uint64_t> contents;
  Outlines outlines;
  // Bags with the same instances, or nearly.
  std::vector<std::pair<uint32_t, uint32_t>> copies;
};

// Labelled bags of one width, whose features someone else keeps alive. Immutable.
// It has no place for instance labels, so nothing that trains can read them.
class DataSet {
 public:
  // InvalidArgument for no bags, an empty bag, mixed widths, a blank label, a repeated
  // id or a size past the limits. Reads no features: see CheckValues.
  static absl::StatusOr<DataSet> Create(std::vector<LabelledBag> bags,
                                        std::vector<std::string> feature_names = {},
                                        std::string id = {}, Study study = {});

  // The same bags, with copies joined into one group. See Screen.
  DataSet WithTraits(std::shared_ptr<const BagTraits> traits) const;
  bool screened() const { return traits_ != nullptr; }
  // Only if screened().
  const std::shared_ptr<const BagTraits>& traits() const { return traits_; }

  const std::string& id() const { return id_; }
  size_t size() const { return bags_.size(); }
  const LabelledBag& bag(size_t index) const { return bags_[index]; }
  std::span<const LabelledBag> bags() const { return bags_; }
  size_t features() const { return bags_.front().instances.features(); }
  const std::vector<std::string>& feature_names() const { return feature_names_; }

  const Study& study() const { return study_; }
  // A number below size() that the bags of one group share. Spellings of a group are one, and
  // once screened so are the groups of copies. `named_group` does not join those.
  uint32_t group(size_t index) const { return groups_[index]; }
  uint32_t named_group(size_t index) const { return named_groups_[index]; }
  // Whether the user gave groups, or there are copies.
  bool grouped() const { return grouped_; }

  BagIndexes All() const;
  size_t CountInstances(std::span<const uint32_t> indexes) const;
  size_t CountGroups(std::span<const uint32_t> indexes) const;
  std::vector<BagView> Views(std::span<const uint32_t> indexes) const;

 private:
  DataSet() = default;

  std::string id_;
  std::vector<LabelledBag> bags_;
  std::vector<std::string> feature_names_;
  Study study_;
  std::vector<uint32_t> named_groups_;
  std::vector<uint32_t> groups_;
  std::shared_ptr<const BagTraits> traits_;
  bool grouped_ = false;
};

}  // namespace milserve

#endif  // MILSERVE_CORE_BAGS_DATA_SET_H_
