// One slide's tiles as CLAM, TRIDENT and STAMP write them.
#include <hdf5.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>
#include <vector>

#include "client/readers/formats/formats.h"
#include "client/readers/io/hdf5_file.h"
#include "client/readers/io/matrix_shape.h"
#include "client/readers/io/numbers.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace milserve::client {
namespace {

// A compressed chunk is unpacked whole, so those that a block of rows crosses must stay cached.
constexpr double kMaxChunkCacheBytes = 1 << 30;
// HDF5 needs kilobytes for each chunk that one read touches, and CLAM has a chunk for each row.
constexpr size_t kMaxRowsAtOnce = 2'048;

absl::StatusOr<MatrixShape> ShapeOf(hid_t dataset) {
  const std::vector<hsize_t> dimensions = Dimensions(dataset);
  return AsMatrix(std::vector<uint64_t>(dimensions.begin(), dimensions.end()));
}

// The bytes of all chunks that one row crosses.
double ChunkCacheBytes(hid_t dataset, size_t features) {
  const std::vector<hsize_t> chunk = ChunkDimensions(dataset);
  if (chunk.empty()) return 0;
  const Handle type(H5Dget_type(dataset));
  double bytes = H5Tget_size(*type) * std::ceil(static_cast<double>(features) / chunk.back());
  for (const hsize_t size : chunk) bytes *= size;
  return bytes;
}

struct Features {
  std::string name;
  MatrixShape shape;
  ElementType type = ElementType::kFloat32;
  size_t cache_bytes = 0;
};

class Hdf5Rows final : public RowSource {
 public:
  Hdf5Rows(std::string path, Features features)
      : path_(std::move(path)), features_(std::move(features)) {}

  absl::Status ForEachBlock(size_t block_rows, BlockVisitor visit) const override {
    const absl::StatusOr<Handle> dataset = Open();
    MILSERVE_RETURN_IF_ERROR(Within(dataset.status(), Printable(path_)));
    const auto [rows, width] = features_.shape;
    // A data set's own type cannot be changed, so its byte order is set on a copy.
    const Handle type(
        H5Tcopy(features_.type == ElementType::kFloat16 ? **dataset : H5T_NATIVE_FLOAT));
    if (H5Tset_order(*type, H5T_ORDER_LE) < 0) {
      return Within(Hdf5Failure("its byte order cannot be read"), Printable(path_));
    }
    block_rows = std::min(block_rows, kMaxRowsAtOnce);
    std::vector<float> storage(std::min(block_rows, rows) * width);
    for (size_t first = 0; first < rows; first += block_rows) {
      const size_t count = std::min(block_rows, rows - first);
      MILSERVE_RETURN_IF_ERROR(Within(
          ReadBlock(**dataset, *type, first, {count, width}, storage.data()), Printable(path_)));
      MILSERVE_RETURN_IF_ERROR(visit(BagView(storage.data(), count, width, features_.type)));
    }
    return absl::OkStatus();
  }

 private:
  // The file stays open for as long as the data set does.
  absl::StatusOr<Handle> Open() const {
    MILSERVE_ASSIGN_OR_RETURN(const Handle file, OpenHdf5File(path_));
    constexpr size_t kCacheSlots = 10'007;
    const Handle access(H5Pcreate(H5P_DATASET_ACCESS));
    H5Pset_chunk_cache(*access, kCacheSlots, features_.cache_bytes, /*rdcc_w0=*/1);
    Handle dataset(H5Dopen2(*file, features_.name.c_str(), *access));
    if (ShapeOf(*dataset).value_or(MatrixShape()) != features_.shape ||
        TypeOf(*dataset).value_or(ElementType::kFloat32) != features_.type) {
      return absl::DataLossError("it changed while it was read");
    }
    return dataset;
  }

  const std::string path_;
  const Features features_;
};

absl::StatusOr<Features> Describe(hid_t file, const std::string& name) {
  const Handle dataset(H5Dopen2(file, name.c_str(), H5P_DEFAULT));
  if (!dataset.ok()) return Hdf5Failure("it cannot be read as a data set");
  Features features;
  features.name = name;
  MILSERVE_ASSIGN_OR_RETURN(features.shape, ShapeOf(*dataset));
  MILSERVE_ASSIGN_OR_RETURN(features.type, TypeOf(*dataset));
  if (features.shape.rows == 0) return features;
  if (!IsFullyWritten(*dataset)) {
    return Invalid("it declares ", features.shape.rows, " rows of ", features.shape.features,
                   ", but not all were written; extract the features again");
  }
  const double cache_bytes = ChunkCacheBytes(*dataset, features.shape.features);
  if (cache_bytes > kMaxChunkCacheBytes) {
    return Invalid("a row of its chunks is past the limit of 1 GiB; write it with fewer rows in a ",
                   "chunk");
  }
  features.cache_bytes = cache_bytes;
  return features;
}

// The first of the attribute's numbers, if it has some and that one is positive.
std::optional<double> SizeAttribute(hid_t object, const char* name) {
  const Handle attribute(H5Aopen(object, name, H5P_DEFAULT));
  const Handle space(H5Aget_space(*attribute));
  std::array<double, 2> values = {};
  if (H5Sget_simple_extent_npoints(*space) > std::ssize(values) ||
      H5Aread(*attribute, H5T_NATIVE_DOUBLE, values.data()) < 0 || !std::isfinite(values[0]) ||
      values[0] <= 0) {
    return std::nullopt;
  }
  return values[0];
}

// TRIDENT names it on the features, and STAMP on the file.
std::string EncoderOf(hid_t file, hid_t features) {
  for (const hid_t object : {features, file}) {
    for (const char* name : {"encoder", "extractor"}) {
      const std::string text = TextAttribute(object, name);
      if (!Trim(text).empty()) return std::string(Trim(text));
    }
  }
  return "";
}

// CLAM's patch size says nothing without a magnification: 512 at 40x is 256 at 20x.
v1::Extraction ExtractionOf(hid_t file, hid_t features) {
  const Handle coords(H5Dopen2(file, "coords", H5P_DEFAULT));
  const auto stated = [&](const char* name) {
    for (const hid_t object : {*coords, features, file}) {
      if (const std::optional<double> value = SizeAttribute(object, name)) return *value;
    }
    return 0.0;
  };
  v1::Extraction made;
  made.set_magnification(stated("target_magnification"));
  made.set_tile_pixels(stated(made.magnification() > 0 ? "patch_size" : "tile_size_px"));
  made.set_tile_microns(stated("tile_size_um"));
  if (made.tile_microns() == 0 && TextAttribute(file, "unit") == "um")
    made.set_tile_microns(stated("tile_size"));
  return made;
}

// STAMP 1.x goes through a slide line by line, so y is the coordinate that never falls. It writes
// (x, y) for a slide that it reads anew, but (y, x) for one from its cache.
void PutXFirst(hid_t file, std::vector<Coords>& coords) {
  const bool of_stamp_1 = TextAttribute(file, "extractor").starts_with("STAMP-extract") ||
                          H5Lexists(file, "augmented", H5P_DEFAULT) > 0;
  const auto x_first = [](Coords at) { return std::pair(at.x, at.y); };
  if (!of_stamp_1 || !std::ranges::is_sorted(coords, {}, x_first) ||
      std::ranges::is_sorted(coords, {}, &Coords::y)) {
    return;
  }
  for (Coords& at : coords) std::swap(at.x, at.y);
}

absl::StatusOr<std::vector<double>> ReadExactRows(hid_t dataset, MatrixShape shape) {
  const Handle type(H5Dget_type(dataset));
  const size_t widest_exact = H5Tget_class(*type) == H5T_FLOAT ? sizeof(float) : sizeof(int16_t);
  if (H5Tget_size(*type) <= widest_exact || shape.rows == 0) return std::vector<double>();
  shape.rows = ExactRows(shape);
  std::vector<double> values(shape.rows * shape.features);
  MILSERVE_RETURN_IF_ERROR(ReadBlock(dataset, H5T_NATIVE_DOUBLE, 0, shape, values.data()));
  return values;
}

void ReadTileSize(hid_t file, hid_t coords, Slide& slide) {
  if (const auto trident = SizeAttribute(coords, "patch_size_level0")) {
    slide.tile_size = trident;
    slide.unit = CoordsUnit::kPixels;
  } else if (const auto clam = SizeAttribute(coords, "patch_size")) {
    // CLAM gives the coords at full resolution, but the size at the level that it cut from.
    const auto downsample = SizeAttribute(coords, "downsample");
    if (downsample || !SizeAttribute(coords, "patch_level")) {
      slide.tile_size = *clam * downsample.value_or(1);
    }
    slide.unit = CoordsUnit::kPixels;
  } else if (const auto microns = SizeAttribute(file, "tile_size_um")) {
    slide.tile_size = microns;
    slide.unit = CoordsUnit::kMicrons;
  } else if (TextAttribute(file, "unit") == "um") {
    slide.tile_size = SizeAttribute(file, "tile_size");
    slide.unit = CoordsUnit::kMicrons;
  } else if (H5Lexists(file, "feats", H5P_DEFAULT) > 0) {
    slide.tile_size = SizeAttribute(file, "tile_size");
    slide.unit = CoordsUnit::kEarlyStamp;
  }
}

absl::Status ReadCoords(hid_t file, Bag& bag) {
  const Handle dataset(H5Dopen2(file, "coords", H5P_DEFAULT));
  if (!dataset.ok() || bag.rows == 0) return absl::OkStatus();
  MILSERVE_ASSIGN_OR_RETURN(const MatrixShape shape, ShapeOf(*dataset));
  if (shape != MatrixShape{bag.rows, 2} || !IsFullyWritten(*dataset)) {
    return Invalid("it must hold an x and a y for each of the ", bag.rows, " tiles, but is ",
                   shape.rows, " by ", shape.features, " or not fully written");
  }
  MILSERVE_RETURN_IF_ERROR(TypeOf(*dataset).status());
  static_assert(sizeof(Coords) == 2 * sizeof(double));
  bag.coords.resize(bag.rows);
  for (size_t first = 0; first < bag.rows; first += kMaxRowsAtOnce) {
    const size_t count = std::min(kMaxRowsAtOnce, bag.rows - first);
    MILSERVE_RETURN_IF_ERROR(
        ReadBlock(*dataset, H5T_NATIVE_DOUBLE, first, {count, 2}, &bag.coords[first]));
  }
  const auto is_finite = [](Coords at) { return std::isfinite(at.x) && std::isfinite(at.y); };
  if (!std::ranges::all_of(bag.coords, is_finite)) return Invalid("a value is not finite");
  ReadTileSize(file, *dataset, bag.slides.front());
  if (bag.slides.front().unit == CoordsUnit::kEarlyStamp) PutXFirst(file, bag.coords);
  return absl::OkStatus();
}

absl::StatusOr<std::string> FindFeatureSet(hid_t file, const std::string& given) {
  for (const std::string& name :
       given.empty() ? std::vector<std::string>{"features", "feats"} : std::vector{given}) {
    if (H5Lexists(file, name.c_str(), H5P_DEFAULT) > 0) return name;
  }
  const std::vector<std::string> names = ListNames(file);
  return absl::FailedPreconditionError(absl::StrCat(
      "it holds no ", given.empty() ? R"("features" or "feats")" : Quote(given),
      names.empty() ? "" : ", only ", QuotedList(names),
      "; use the files of the feature extraction, or name the data set with --variable"));
}

}  // namespace

absl::StatusOr<BagFile> OpenHdf5(const std::string& path, const ReadOptions& options) {
  MILSERVE_ASSIGN_OR_RETURN(const Handle handle, OpenHdf5File(path));
  MILSERVE_ASSIGN_OR_RETURN(const std::string name, FindFeatureSet(*handle, options.variable));
  const absl::StatusOr<Features> features = Describe(*handle, name);
  MILSERVE_RETURN_IF_ERROR(Within(features.status(), Quote(name)));
  BagFile file;
  file.features = features->shape.features;
  file.type = features->type;
  file.bag.rows = features->shape.rows;
  file.bag.source = std::make_shared<Hdf5Rows>(path, *features);
  file.bag.slides.emplace_back().rows = file.bag.rows;
  const Handle dataset(H5Dopen2(*handle, name.c_str(), H5P_DEFAULT));
  file.encoder = EncoderOf(*handle, *dataset);
  MILSERVE_RETURN_IF_ERROR(CheckText("encoder", file.encoder));
  file.extraction = ExtractionOf(*handle, *dataset);
  MILSERVE_ASSIGN_OR_RETURN(file.exact_rows, ReadExactRows(*dataset, features->shape));
  file.is_vector = file.bag.rows > 0 && Dimensions(*dataset).size() == 1;
  // Beside a slide's vector, the coords are those of the tiles that it was made from.
  if (options.keep_coords && !file.is_vector) {
    MILSERVE_RETURN_IF_ERROR(Within(ReadCoords(*handle, file.bag), Quote("coords")));
  }
  return file;
}

}  // namespace milserve::client
