#include "client/report/geojson.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <system_error>

#include "client/cpp/files.h"
#include "client/cpp/text.h"
#include "client/report/json_writer.h"
#include "core/base/status.h"

namespace milserve::client {
namespace {

// Blue through white to orange, as on the HTML page, for a `share` from -1 to 1.
std::array<int, 3> Colour(double share) {
  const std::array<int, 3> end =
      share < 0 ? std::array{33, 102, 172} : std::array<int, 3>{179, 88, 6};
  std::array<int, 3> colour = {};
  for (size_t i = 0; i < colour.size(); ++i) {
    colour[i] = static_cast<int>(std::lround(std::lerp(247, end[i], std::abs(share))));
  }
  return colour;
}

void WriteSquare(Coords corner, const SlideExport& slide, JsonWriter& json) {
  constexpr std::array<Coords, 5> kRing = {{{0, 0}, {1, 0}, {1, 1}, {0, 1}, {0, 0}}};
  json.Field("type", "Polygon").Key("coordinates").Array([&] {
    json.Array([&] {
      for (const Coords step : kRing) {
        json.Values(std::array{(corner.x + step.x * slide.tile_size) / slide.units_per_pixel,
                               (corner.y + step.y * slide.tile_size) / slide.units_per_pixel});
      }
    });
  });
}

void WriteTiles(const Bag& bag, const v1::BagLocalization& answer, const SlideExport& slide,
                size_t top, JsonWriter& json) {
  const v1::InstanceEvidence& evidence = answer.instances();
  double largest = 1e-30;
  for (const float score : evidence.scores()) largest = std::max<double>(largest, std::abs(score));
  for (size_t rank = 0; rank < std::min<size_t>(top, evidence.indexes_size()); ++rank) {
    const size_t row = evidence.indexes(rank);
    if (bag.SlideOf(row) != &bag.slides[slide.slide]) continue;
    json.Object([&] {
      json.Field("type", "Feature");
      json.Key("geometry").Object([&] { WriteSquare(bag.coords[row], slide, json); });
      json.Key("properties").Object([&] {
        json.Field("objectType", "tile");
        json.Key("color").Values(Colour(evidence.scores(rank) / largest));
        json.Key("measurements").Object([&] {
          json.Field("index", row).Field("score", evidence.scores(rank));
          json.Field("contribution", evidence.contributions(rank));
        });
      });
    });
  }
}

double UnitsPerPixel(CoordsUnit unit, double tile_size, std::optional<double> microns_per_pixel) {
  constexpr double kEarlyStampTileMicrons = 256;
  if (unit == CoordsUnit::kPixels || !microns_per_pixel) return 1;
  return *microns_per_pixel *
         (unit == CoordsUnit::kEarlyStamp ? tile_size / kEarlyStampTileMicrons : 1);
}

}  // namespace

absl::StatusOr<std::vector<SlideExport>> PlanGeoJson(BagCollection& data,
                                                     std::optional<double> tile_size,
                                                     std::optional<double> microns_per_pixel) {
  std::vector<SlideExport> slides;
  std::vector<std::string> unscaled;
  for (size_t i = 0; i < data.bags.size(); ++i) {
    const Bag& bag = data.bags[i];
    if (bag.coords.empty() || bag.slides.empty()) {
      return Invalid("--geojson needs .h5 files with coords, but bag ", Quote(bag.id), " has none");
    }
    for (size_t j = 0; j < bag.slides.size(); ++j) {
      const Slide& slide = bag.slides[j];
      if (!tile_size && !slide.tile_size) {
        return Invalid("slide ", Quote(slide.id), " does not state the size of its tiles; give ",
                       "--tile-size, in the unit of its coords");
      }
      if (slide.unit == CoordsUnit::kMicrons && !microns_per_pixel) {
        return Invalid("the coords of slide ", Quote(slide.id), " are in microns, and QuPath ",
                       "needs pixels; give the slide's microns per pixel with --mpp");
      }
      if (slide.unit == CoordsUnit::kEarlyStamp && !microns_per_pixel) unscaled.push_back(slide.id);
      const double size = tile_size ? *tile_size : *slide.tile_size;
      slides.push_back({i, j, size, UnitsPerPixel(slide.unit, size, microns_per_pixel)});
    }
  }
  if (!unscaled.empty()) {
    data.warnings.push_back(absl::StrCat(
        "the coords of ", QuotedList(unscaled, 5), " are written unchanged, but early STAMP ",
        "files do not count the slide's pixels; to place the tiles in QuPath, give the slide's ",
        "microns per pixel with --mpp"));
  }
  return slides;
}

absl::Status WriteGeoJson(const BagCollection& data, const v1::LocalizeResponse& answer,
                          std::span<const SlideExport> slides, size_t top,
                          const std::string& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) return absl::ErrnoToStatus(error.value(), "cannot make " + Printable(folder));
  for (const SlideExport& slide : slides) {
    const Bag& bag = data.bags[slide.bag];
    const auto write = [&](std::ostream& out) {
      JsonWriter json(out);
      json.Object([&] {
        json.Field("type", "FeatureCollection").Key("features").Array([&] {
          WriteTiles(bag, answer.bags(slide.bag), slide, top, json);
        });
      });
    };
    // A slide with coords is named after its file, so its id is a safe file name.
    const auto name = std::filesystem::path(bag.slides[slide.slide].id + ".geojson").filename();
    MILSERVE_RETURN_IF_ERROR(WriteFile(folder / name, write));
  }
  return absl::OkStatus();
}

}  // namespace milserve::client
