// What the files say about instances, on its way to the server and back.
#ifndef MILSERVE_CLIENT_CPP_HEAT_MAPS_H_
#define MILSERVE_CLIENT_CPP_HEAT_MAPS_H_

#include <string>

#include "absl/status/status.h"
#include "client/cpp/bag_collection.h"
#include "milserve/v1/evidence.pb.h"

namespace milserve::client {

// As SlidePart has it.
absl::string_view UnitName(CoordsUnit unit);

// The bag's types, which are of the column `type_column`. Missing ones are kMissingName.
void AddTypes(const Bag& bag, const std::string& type_column, v1::InstanceDetails& details);
// The bag's coords, sections, slides and instance ids.
void AddLayout(const Bag& bag, v1::InstanceDetails& details);

// `part` holds the rows that follow those of `whole`.
void AppendRows(const v1::HeatMap& part, v1::HeatMap& whole);
// Internal unless each list is empty or has an entry for each row.
absl::Status CheckHeatMap(const v1::HeatMap& map);
// The bag of a whole, checked map, with no features.
Bag BagOfHeatMap(const v1::HeatMap& map);

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_CPP_HEAT_MAPS_H_
