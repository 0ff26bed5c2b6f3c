#ifndef MILSERVE_CORE_EVALUATION_BAG_COLUMN_H_
#define MILSERVE_CORE_EVALUATION_BAG_COLUMN_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/outcome/targets.h"
#include "milserve/v1/evaluation.pb.h"

namespace milserve {

// A column of the user's table that sorts the bags into a few sets, such as their sites.
struct BagColumn {
  static constexpr uint32_t kMissing = UINT32_MAX;
  static constexpr size_t kMaxValues = 1'000;
  // Shares of an outcome's variance. With two classes of equal size, they are about those of a
  // column whose values each have 70%, and 85%, of one class.
  static constexpr double kConfounding = 0.15;
  static constexpr double kDecisive = 0.5;

  // InvalidArgument unless it has an entry for each bag, and 1 to kMaxValues different values.
  static absl::StatusOr<BagColumn> Create(const DataSet& data, const v1::BagColumn& column);

  // Only the part of that which a caller can get wrong: the count and the sizes of the texts.
  static absl::Status CheckShape(const DataSet& data, const v1::BagColumn& column);

  // Whether it explains that share of the outcome, or of a class or label, beyond chance.
  bool Explains(const DataSet& data, const Targets& targets, double share) const;
  // A warning if the column all but decides the outcome, so that a model may learn it instead.
  std::optional<std::string> FindConfounding(const DataSet& data, const Targets& targets) const;

  std::string name = {};
  // Numbers in their order, then texts in theirs. Spellings of one value are one.
  std::vector<std::string> values = {};
  // For each bag, an index into `values`, or kMissing.
  std::vector<uint32_t> of_bag = {};
};

}  // namespace milserve

#endif  // MILSERVE_CORE_EVALUATION_BAG_COLUMN_H_
