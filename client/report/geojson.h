// Tiles as GeoJSON that QuPath imports: one file for each slide, in full-resolution pixels.
#ifndef MILSERVE_CLIENT_REPORT_GEOJSON_H_
#define MILSERVE_CLIENT_REPORT_GEOJSON_H_

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cpp/bag_collection.h"
#include "milserve/v1/prediction.pb.h"

namespace milserve::client {

struct SlideExport {
  // Positions in the collection, and in that bag.
  size_t bag = 0;
  size_t slide = 0;
  // In the unit of the coords.
  double tile_size = 0;
  double units_per_pixel = 1;
};

// Every slide of `data`. InvalidArgument, naming the flag that would settle it, for one whose
// tiles cannot be placed. With `microns_per_pixel`, coords of no stated unit are taken for
// microns. Adds a warning to `data` of slides whose tiles are probably out of scale.
absl::StatusOr<std::vector<SlideExport>> PlanGeoJson(BagCollection& data,
                                                     std::optional<double> tile_size,
                                                     std::optional<double> microns_per_pixel);

// Writes SLIDE.geojson in `folder`, which is made if need be, with the `top` tiles of each bag.
absl::Status WriteGeoJson(const BagCollection& data, const v1::LocalizeResponse& answer,
                          std::span<const SlideExport> slides, size_t top,
                          const std::string& folder);

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_REPORT_GEOJSON_H_
