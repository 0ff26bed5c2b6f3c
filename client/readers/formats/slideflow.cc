#include "client/readers/formats/slideflow.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <system_error>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "client/cpp/files.h"
#include "client/readers/io/bag_folder.h"
#include "client/readers/io/numbers.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace milserve::client {
namespace {

// `tile_um` is a number of microns, or a magnification such as "20x".
absl::Status ReadBagsConfig(const std::string& path, v1::Extraction& made) {
  constexpr size_t kMostBytes = 1 << 20;
  MILSERVE_ASSIGN_OR_RETURN(const std::string text, ReadFile(path, kMostBytes));
  const auto config = nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (!config.is_object()) return Invalid("it is not a JSON object; restore it, or remove it");
  const auto pixels = config.find("tile_px");
  const auto size = config.find("tile_um");
  if (pixels == config.end() || size == config.end()) return absl::OkStatus();
  if (pixels->is_number()) made.set_tile_pixels(pixels->get<double>());
  if (size->is_number()) made.set_tile_microns(size->get<double>());
  if (size->is_string()) {
    const std::string power = absl::AsciiStrToLower(size->get<std::string>());
    made.set_magnification(ParseDouble(absl::StripSuffix(power, "x")).value_or(0));
  }
  return absl::OkStatus();
}

// slideflow writes the tiles' centres. The Python package writes corners, and calls them so.
absl::Status ReadIndex(const std::string& path, Bag& bag) {
  constexpr char kCorners[] = "corners.npy";
  MILSERVE_ASSIGN_OR_RETURN(const ZipArchive archive, ZipArchive::Open(path));
  const bool corners = std::ranges::count(archive.Names(), kCorners) > 0;
  MILSERVE_ASSIGN_OR_RETURN(bag.coords,
                            ReadNpyCoords(archive, corners ? kCorners : "arr_0.npy", bag.rows));
  bag.slides.resize(1);
  if (!corners) bag.slides.front().unit = CoordsUnit::kPixelCentres;
  return absl::OkStatus();
}

}  // namespace

absl::Status ReadSlideflowFiles(const std::filesystem::path& array, const ReadOptions& options,
                                BagFile& file) {
  std::error_code ignored;
  const std::filesystem::path config = array.parent_path() / kBagsConfigFile;
  if (std::filesystem::exists(config, ignored))
    MILSERVE_RETURN_IF_ERROR(Within(ReadBagsConfig(config, file.extraction), kBagsConfigFile));
  const std::filesystem::path index = IndexFileOf(array);
  if (!options.keep_coords || file.bag.rows == 0 || file.is_vector ||
      !std::filesystem::exists(index, ignored)) {
    return absl::OkStatus();
  }
  return Within(ReadIndex(index, file.bag), Printable(index.filename().string()));
}

}  // namespace milserve::client
