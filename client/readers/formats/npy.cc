// NumPy's .npy: a magic string, a Python dictionary, then the array.
#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <fstream>
#include <sstream>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "client/readers/formats/formats.h"
#include "client/readers/formats/slideflow.h"
#include "client/readers/io/dtype.h"
#include "client/readers/io/matrix_shape.h"
#include "client/readers/io/zip_archive.h"
#include "client/readers/limits.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace milserve::client {
namespace {

constexpr absl::string_view kMagic = "\x93NUMPY";
constexpr size_t kMaxHeaderBytes = 65'536;

struct Layout {
  Dtype dtype = {};
  bool big_endian = false;
  bool column_major = false;
  bool is_vector = false;
  MatrixShape shape;
  size_t data_offset = 0;
};

// What follows 'key': in the dictionary; empty if it is not there.
absl::string_view After(absl::string_view header, absl::string_view key) {
  const size_t at = header.find(key);
  const size_t colon = at == absl::string_view::npos ? at : header.find(':', at);
  if (colon == absl::string_view::npos) return "";
  return absl::StripLeadingAsciiWhitespace(header.substr(colon + 1));
}

absl::Status Damaged() { return Invalid("its .npy header is damaged or cut short"); }

absl::StatusOr<Layout> ParseHeader(absl::string_view header) {
  Layout layout;
  const absl::string_view descr = After(header, "descr");
  const absl::string_view order = After(header, "fortran_order");
  absl::string_view shape = After(header, "shape");
  layout.column_major = absl::StartsWith(order, "True");
  if (descr.size() < 5 || !(layout.column_major || absl::StartsWith(order, "False")) ||
      !absl::ConsumePrefix(&shape, "(") || !absl::StrContains(shape, ')')) {
    return Damaged();
  }
  if (descr[2] == 'O') {
    return Invalid("it holds Python objects, which are a pickle and could run code; save each bag ",
                   "as a matrix of numbers in a file of its own");
  }
  const Dtype* dtype = FindDtype(descr.substr(2, 2));
  if (dtype == nullptr || descr[4] != descr[0]) {
    return Invalid("its dtype ", Printable(descr.substr(0, std::min<size_t>(descr.find(','), 20))),
                   " is not a plain number; save array.astype('float32')");
  }
  layout.dtype = *dtype;
  layout.big_endian = descr[1] == '>';

  std::vector<uint64_t> dimensions;
  for (const absl::string_view size :
       absl::StrSplit(shape.substr(0, shape.find(')')), ',', absl::SkipWhitespace())) {
    if (!absl::SimpleAtoi(absl::StripSuffix(size, "L"), &dimensions.emplace_back())) {
      return Damaged();
    }
  }
  MILSERVE_ASSIGN_OR_RETURN(layout.shape, AsMatrix(dimensions));
  layout.is_vector = IsVector(dimensions);
  return layout;
}

absl::StatusOr<Layout> ReadLayout(std::istream& file) {
  std::array<char, 8> start = {};
  file.read(start.data(), start.size());
  if (absl::string_view(start.data(), kMagic.size()) != kMagic) {
    return Invalid("it is not a NumPy array; write it with numpy.save");
  }
  uint32_t length = 0;
  file.read(reinterpret_cast<char*>(&length), start[kMagic.size()] == 1 ? 2 : 4);
  if (length > kMaxHeaderBytes) return Damaged();
  std::string header(length, '\0');
  if (!file.read(header.data(), length)) return Damaged();
  MILSERVE_ASSIGN_OR_RETURN(Layout layout, ParseHeader(header));
  layout.data_offset = file.tellg();

  const size_t held =
      static_cast<size_t>(file.seekg(0, std::ios::end).tellg()) - layout.data_offset;
  const size_t declared = layout.shape.rows * layout.shape.features * layout.dtype.bytes;
  if (held != declared) {
    return Invalid("it declares ", layout.shape.rows, " rows of ", layout.shape.features,
                   ", which is ", declared, " bytes, but holds ", held,
                   held < declared ? "; it is cut short" : "; save one array in each file");
  }
  return layout;
}

class NpyRows final : public RowSource {
 public:
  NpyRows(std::string path, const Layout& layout) : path_(std::move(path)), layout_(layout) {}

  absl::Status ForEachBlock(size_t block_rows, BlockVisitor visit) const override {
    std::ifstream file;
    file.rdbuf()->pubsetbuf(nullptr, 0);
    file.open(path_, std::ios::binary);
    const auto [rows, features] = layout_.shape;
    std::vector<char> raw;
    std::vector<float> floats;
    for (size_t first = 0; first < rows; first += block_rows) {
      const size_t count = std::min(block_rows, rows - first);
      ReadRaw(file, first, count, raw);
      if (!file) return absl::DataLossError("cannot read " + Printable(path_));
      MILSERVE_RETURN_IF_ERROR(visit(layout_.dtype.View(raw, features, floats)));
    }
    return absl::OkStatus();
  }

  std::vector<double> ReadExactRows(std::istream& file) const {
    if (layout_.dtype.widen == nullptr) return {};
    std::vector<char> raw;
    ReadRaw(file, 0, ExactRows(layout_.shape), raw);
    return layout_.dtype.Widened(raw);
  }

  // Row-major and little-endian.
  void ReadRaw(std::istream& file, size_t first, size_t count, std::vector<char>& raw) const {
    const auto [rows, features] = layout_.shape;
    const size_t bytes = layout_.dtype.bytes;
    const auto read = [&](size_t element, std::vector<char>& to) {
      file.seekg(static_cast<std::streamoff>(layout_.data_offset + element * bytes));
      file.read(to.data(), static_cast<std::streamsize>(to.size()));
    };
    raw.resize(count * features * bytes);
    if (layout_.column_major) {
      std::vector<char> column(count * bytes);
      for (size_t feature = 0; feature < features; ++feature) {
        read(feature * rows + first, column);
        for (size_t row = 0; row < count; ++row) {
          std::memcpy(&raw[(row * features + feature) * bytes], &column[row * bytes], bytes);
        }
      }
    } else {
      read(first * features, raw);
    }
    for (size_t at = 0; layout_.big_endian && at < raw.size(); at += bytes) {
      std::reverse(raw.data() + at, raw.data() + at + bytes);
    }
  }

 private:
  const std::string path_;
  const Layout layout_;
};

}  // namespace

absl::StatusOr<BagFile> OpenNpy(const std::string& path, const ReadOptions& options) {
  std::ifstream stream(path, std::ios::binary);
  if (!stream) return absl::ErrnoToStatus(errno, "cannot open it");
  MILSERVE_ASSIGN_OR_RETURN(const Layout layout, ReadLayout(stream));
  BagFile file;
  file.features = layout.shape.features;
  file.type = layout.dtype.type();
  file.is_vector = layout.is_vector;
  file.bag.rows = layout.shape.rows;
  const auto rows = std::make_shared<NpyRows>(path, layout);
  file.exact_rows = rows->ReadExactRows(stream);
  file.bag.source = rows;
  file.bag.slides.emplace_back().rows = layout.shape.rows;
  MILSERVE_RETURN_IF_ERROR(ReadSlideflowFiles(path, options, file));
  return file;
}

absl::StatusOr<std::vector<Coords>> ReadNpyCoords(const ZipArchive& archive,
                                                  const std::string& entry, size_t rows) {
  MILSERVE_ASSIGN_OR_RETURN(const std::string bytes,
                            archive.ReadEntry(entry, kMaxHeaderBytes + rows * sizeof(Coords)));
  std::istringstream stream(bytes);
  MILSERVE_ASSIGN_OR_RETURN(const Layout layout, ReadLayout(stream));
  if (layout.shape != MatrixShape{rows, 2} || layout.dtype.widen == nullptr) {
    return Invalid("it must hold an x and a y, as int32, int64 or float64, for each of the ", rows,
                   " tiles");
  }
  std::vector<char> raw;
  NpyRows(entry, layout).ReadRaw(stream, 0, rows, raw);
  const std::vector<double> values = layout.dtype.Widened(raw);
  std::vector<Coords> coords;
  for (size_t i = 0; i < values.size(); i += 2) {
    if (!std::isfinite(values[i] + values[i + 1])) return Invalid("a value is not finite");
    coords.push_back({values[i], values[i + 1]});
  }
  return coords;
}

}  // namespace milserve::client
