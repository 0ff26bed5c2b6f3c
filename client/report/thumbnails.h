// Pictures of slides, over which a report draws its heat maps. docs/reports.md gives the layout.
#ifndef MILSERVE_CLIENT_REPORT_THUMBNAILS_H_
#define MILSERVE_CLIENT_REPORT_THUMBNAILS_H_

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cpp/bag_collection.h"
#include "milserve/v1/evidence.pb.h"

namespace milserve::client {

struct Thumbnail {
  std::string media_type;
  std::string bytes;
  // What it shows, in the unit of the slide's coords.
  Coords corner;
  double width = 0;
  double height = 0;
};

// By the id of the slide.
using Thumbnails = std::map<std::string, Thumbnail>;

struct ThumbnailOptions {
  // If it is empty, nothing is read.
  std::string folder;
  // Units of the coords in one pixel, for the pictures whose scale the folder does not give.
  std::optional<double> downsample;
};

// Reads the pictures of the slides in `data` or `maps`, and warns of slides that have none.
// InvalidArgument if a picture has no scale, or one by which tiles would lie outside it.
absl::StatusOr<Thumbnails> ReadThumbnails(const ThumbnailOptions& options,
                                          const BagCollection& data,
                                          std::vector<std::string>& warnings);
absl::StatusOr<Thumbnails> ReadThumbnails(const ThumbnailOptions& options,
                                          std::span<const v1::HeatMap> maps,
                                          std::vector<std::string>& warnings);

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_REPORT_THUMBNAILS_H_
