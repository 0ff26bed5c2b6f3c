#include "client/report/geojson.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "client/report/json_writer.h"
#include "core/base/status.h"
#include "core/base/text.h"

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

void WriteSquare(Coords at, const SlideExport& slide, JsonWriter& json) {
  const double back = slide.centred ? slide.tile_size / 2 : 0;
  const Coords corner = {at.x - back, at.y - back};
  constexpr std::array<Coords, 5> kRing = {{{0, 0}, {1, 0}, {1, 1}, {0, 1}, {0, 0}}};
  json.Field("type", "Polygon").Key("coordinates").Array([&] {
    json.Array([&] {
      for (const Coords step : kRing) {
        json.Values(std::array{
            (corner.x + step.x * slide.tile_size) / slide.units_per_pixel - slide.origin.x,
            (corner.y + step.y * slide.tile_size) / slide.units_per_pixel - slide.origin.y});
      }
    });
  });
}

void WriteTiles(const Bag& bag, const v1::BagLocalization& answer, const SlideExport& slide,
                const ColourScale& scale, size_t top, JsonWriter& json) {
  const v1::InstanceEvidence& evidence = answer.instances();
  for (size_t rank = 0; rank < std::min<size_t>(top, evidence.indexes_size()); ++rank) {
    const size_t row = evidence.indexes(rank);
    if (bag.SlideOf(row) != &bag.slides[slide.slide]) continue;
    json.Object([&] {
      json.Field("type", "Feature");
      json.Key("geometry").Object([&] { WriteSquare(bag.coords[row], slide, json); });
      json.Key("properties").Object([&] {
        json.Field("objectType", "tile");
        json.Key("color").Values(Colour(scale.Share(evidence.scores(rank))));
        json.Key("measurements").Object([&] {
          json.Field("index", row).Field("score", evidence.scores(rank));
          json.Field("contribution", evidence.contributions(rank));
          // QuPath takes only numbers.
          if (!evidence.flagged().empty()) json.Field("flagged", evidence.flagged(rank) ? 1 : 0);
        });
      });
    });
  }
}

double UnitsPerPixel(CoordsUnit unit, double tile_size, std::optional<double> microns_per_pixel) {
  constexpr double kEarlyStampTileMicrons = 256;
  if (unit == CoordsUnit::kPixels || unit == CoordsUnit::kPixelCentres || !microns_per_pixel)
    return 1;
  return *microns_per_pixel *
         (unit == CoordsUnit::kEarlyStamp ? tile_size / kEarlyStampTileMicrons : 1);
}

bool HasExactly(const nlohmann::json& object, std::initializer_list<const char*> keys) {
  return object.is_object() && object.size() == keys.size() &&
         std::ranges::all_of(keys, [&](const char* key) { return object.contains(key); });
}

bool IsOurTile(const nlohmann::json& tile) {
  return HasExactly(tile, {"type", "geometry", "properties"}) &&
         HasExactly(tile["properties"], {"objectType", "color", "measurements"}) &&
         tile["properties"]["objectType"] == "tile" &&
         (HasExactly(tile["properties"]["measurements"], {"index", "score", "contribution"}) ||
          HasExactly(tile["properties"]["measurements"],
                     {"index", "score", "contribution", "flagged"}));
}

}  // namespace

absl::StatusOr<std::vector<SlideExport>> PlanGeoJson(const BagCollection& data,
                                                     const std::string& folder,
                                                     std::optional<double> tile_size,
                                                     std::optional<double> microns_per_pixel) {
  std::vector<SlideExport> slides;
  for (size_t i = 0; i < data.bags.size(); ++i) {
    const Bag& bag = data.bags[i];
    if (!bag.fault.ok()) continue;
    if (bag.coords.empty() || bag.slides.empty()) {
      return Invalid("--geojson needs files with coords, but bag ", Quote(bag.id), " has none");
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
      if (slide.unit == CoordsUnit::kEarlyStamp && !microns_per_pixel) {
        return Invalid("slide ", Quote(slide.id),
                       " is from early STAMP, whose coords do not count ",
                       "the slide's pixels; give its microns per pixel with --mpp");
      }
      const double size = tile_size ? *tile_size : *slide.tile_size;
      // A slide with coords is named after its file, so its id is a safe file name.
      const auto name = std::filesystem::path(slide.id + ".geojson").filename();
      slides.push_back(
          {i, j, size, UnitsPerPixel(slide.unit, size, microns_per_pixel), folder / name});
      slides.back().centred = slide.unit == CoordsUnit::kPixelCentres;
    }
  }
  return slides;
}

void WriteGeoJson(const BagCollection& data, const v1::LocalizeResponse& answer,
                  const SlideExport& slide, const ColourScale& scale, size_t top,
                  std::ostream& out) {
  JsonWriter json(out);
  json.Object([&] {
    json.Field("type", "FeatureCollection").Key("features").Array([&] {
      WriteTiles(data.bags[slide.bag], answer.bags(slide.bag), slide, scale, top, json);
    });
  });
}

bool HoldsOnlyOurTiles(const std::string& path) {
  using Json = nlohmann::json;
  // Our tiles are dropped as they are parsed, so a large file takes no memory.
  const auto keep = [](int depth, Json::parse_event_t event, const Json& value) {
    return depth != 2 || event != Json::parse_event_t::object_end || !IsOurTile(value);
  };
  std::ifstream file(path, std::ios::binary);
  const Json rest = Json::parse(file, keep, /*allow_exceptions=*/false);
  return rest == Json{{"type", "FeatureCollection"}, {"features", Json::array()}};
}

}  // namespace milserve::client
