// Tiles as GeoJSON that QuPath imports: one file for each slide, in full-resolution pixels.
#ifndef MILSERVE_CLIENT_REPORT_GEOJSON_H_
#define MILSERVE_CLIENT_REPORT_GEOJSON_H_

#include <cstddef>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cpp/bag_collection.h"
#include "client/report/colour_scale.h"
#include "milserve/v1/prediction.pb.h"

namespace milserve::client {

struct SlideExport {
  // Positions in the collection, and in that bag.
  size_t bag = 0;
  size_t slide = 0;
  // In the unit of the coords.
  double tile_size = 0;
  double units_per_pixel = 1;
  std::string path;
  // The pixel that QuPath counts from.
  Coords origin = {};
  // Whether the coords are the tiles' centres, and not their corners.
  bool centred = false;
};

// Every slide that could be read. InvalidArgument, naming the flag that would settle it, for one
// whose tiles cannot be placed. With `microns_per_pixel`, coords of no stated unit are taken for
// microns. Each goes to SLIDE.geojson in `folder`.
absl::StatusOr<std::vector<SlideExport>> PlanGeoJson(const BagCollection& data,
                                                     const std::string& folder,
                                                     std::optional<double> tile_size,
                                                     std::optional<double> microns_per_pixel);

// Writes those of its bag's `top` tiles that lie on the slide. `answer` is that for `data`.
void WriteGeoJson(const BagCollection& data, const v1::LocalizeResponse& answer,
                  const SlideExport& slide, const ColourScale& scale, size_t top,
                  std::ostream& out);

// Whether the file holds tiles as WriteGeoJson writes them, and nothing that anyone added.
bool HoldsOnlyOurTiles(const std::string& path);

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_REPORT_GEOJSON_H_
