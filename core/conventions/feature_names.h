// Features whose names say that they are no measurement.
#ifndef MILSERVE_CORE_CONVENTIONS_FEATURE_NAMES_H_
#define MILSERVE_CORE_CONVENTIONS_FEATURE_NAMES_H_

#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"

namespace milserve {

// Positions among some names, from 0.
struct FeatureRoles {
  // Empty, or the x and the y of each instance.
  std::vector<size_t> position;
  // Its type, as a number.
  std::optional<size_t> type;
  // All that are left out of the features: those, further positions and a cytometer's clock.
  std::vector<size_t> unused;
};

// Those that are `kept` stay features. So do all, if no others would be left.
FeatureRoles FindFeatureRoles(std::span<const std::string> names, const std::set<size_t>& kept);

// Whether the two names are those of an x and a y.
bool NamePositions(std::span<const std::string> names);

// Empty, or a sentence on what became of them.
std::string DescribeFeatureRoles(std::span<const std::string> names, const FeatureRoles& roles);

// Whether the name is that of a batch, a site or a cluster.
bool NamesABatch(const std::string& name);

// Whether a column of that name may hold the site, batch or scanner of each bag.
bool NamesASite(const std::string& name);

// Whether a column of that name may hold the core, field of view or slide of each instance.
bool NamesASection(const std::string& name);

// Whether a position of that name is the corner of a tile, and not the centre of a cell.
bool NamesATileCorner(const std::string& name);

// An error if a feature that is not `kept` is named like a batch, a site, a cluster, an id, a
// counter or a date.
absl::Status RefuseNuisanceNames(std::span<const std::string> names, const std::set<size_t>& kept);

// The value of a flag that names these columns, as a shell takes it.
std::string FlagValue(std::span<const std::string> columns);

}  // namespace milserve

#endif  // MILSERVE_CORE_CONVENTIONS_FEATURE_NAMES_H_
