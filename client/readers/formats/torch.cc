// PyTorch's .pt: a zip archive of a pickle that describes a tensor, and the tensor's storage.
#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <utility>

#include "client/readers/formats/formats.h"
#include "client/readers/formats/slideflow.h"
#include "client/readers/io/dtype.h"
#include "client/readers/io/matrix_shape.h"
#include "client/readers/io/tensor_pickle.h"
#include "client/readers/io/zip_archive.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace milserve::client {
namespace {

constexpr size_t kMaxPickleBytes = 4'096;

void ConvertBfloat16(const char* from, size_t count, float* to) {
  for (size_t i = 0; i < count; ++i) {
    uint16_t upper = 0;
    std::memcpy(&upper, from + i * sizeof(upper), sizeof(upper));
    to[i] = std::bit_cast<float>(uint32_t{upper} << 16);
  }
}

absl::StatusOr<Dtype> DtypeOfStorage(const std::string& type) {
  if (type == "torch.BFloat16Storage") return Dtype{"bf2", 2, ConvertBfloat16};
  constexpr std::array<std::pair<const char*, const char*>, 9> kCodes = {{{"Half", "f2"},
                                                                          {"Float", "f4"},
                                                                          {"Double", "f8"},
                                                                          {"Bool", "b1"},
                                                                          {"Byte", "u1"},
                                                                          {"Char", "i1"},
                                                                          {"Short", "i2"},
                                                                          {"Int", "i4"},
                                                                          {"Long", "i8"}}};
  for (const auto& [name, code] : kCodes) {
    if (type == absl::StrCat("torch.", name, "Storage")) return *FindDtype(code);
  }
  return Invalid("its ", Quote(type), " does not hold plain numbers; save tensor.float()");
}

// A matrix that lies within its storage. Counts are of elements.
struct TensorLayout {
  bool IsContiguous() const {
    return (shape.features == 1 || column_stride == 1) &&
           (shape.rows == 1 || row_stride == shape.features);
  }

  std::string entry;
  Dtype dtype = {};
  MatrixShape shape;
  uint64_t offset = 0;
  uint64_t row_stride = 0;
  uint64_t column_stride = 0;
  // From the first value to just past the last.
  uint64_t extent = 0;
};

absl::StatusOr<TensorLayout> LayOutTensor(const TensorRecord& tensor, uint64_t storage_bytes) {
  TensorLayout layout;
  MILSERVE_ASSIGN_OR_RETURN(layout.dtype, DtypeOfStorage(tensor.storage_type));
  MILSERVE_ASSIGN_OR_RETURN(layout.shape, AsMatrix(tensor.sizes));
  const auto [rows, features] = layout.shape;
  if (rows == 0) return layout;
  layout.offset = tensor.offset;
  layout.column_stride = tensor.strides.back();
  layout.row_stride = rows > 1 ? tensor.strides[tensor.strides.size() - 2] : 0;
  const uint64_t held = storage_bytes / layout.dtype.bytes;
  // A double cannot overflow here, and is exact for the size of any file.
  const double extent =
      static_cast<double>(layout.row_stride) * static_cast<double>(rows - 1) +
      static_cast<double>(layout.column_stride) * static_cast<double>(features - 1) + 1;
  if (tensor.storage_size != held || rows * features > held || tensor.offset > held ||
      extent > static_cast<double>(held - tensor.offset)) {
    return Invalid("it declares ", rows, " rows of ", features, ", which its ", storage_bytes,
                   " bytes do not hold; save tensor.contiguous() again");
  }
  layout.extent = static_cast<uint64_t>(extent);
  if (!layout.IsContiguous() && layout.extent * layout.dtype.bytes > kMaxUnpackedBytes) {
    return Invalid("a transposed or sliced tensor is past the limit of ", kMaxUnpackedBytes,
                   " bytes; save tensor.contiguous()");
  }
  return layout;
}

// Gives a tensor's rows in order, as they are stored. The archive must outlive it.
class StorageReader {
 public:
  static absl::StatusOr<StorageReader> Open(const ZipArchive& archive, const TensorLayout& layout) {
    MILSERVE_ASSIGN_OR_RETURN(ZipEntry entry, archive.OpenEntry(layout.entry));
    MILSERVE_RETURN_IF_ERROR(entry.Skip(layout.offset * layout.dtype.bytes));
    std::vector<char> whole(layout.IsContiguous() ? 0 : layout.extent * layout.dtype.bytes);
    MILSERVE_RETURN_IF_ERROR(entry.Read(whole));
    return StorageReader(layout, std::move(entry), std::move(whole));
  }

  // The checksum is checked with the last row.
  absl::Status Next(size_t count, std::vector<char>& raw) {
    const size_t bytes = layout_.dtype.bytes;
    const size_t features = layout_.shape.features;
    raw.resize(count * features * bytes);
    if (whole_.empty()) MILSERVE_RETURN_IF_ERROR(entry_.Read(raw));
    for (size_t i = 0; !whole_.empty() && i < count * features; ++i) {
      const size_t at =
          (row_ + i / features) * layout_.row_stride + i % features * layout_.column_stride;
      std::memcpy(&raw[i * bytes], &whole_[at * bytes], bytes);
    }
    row_ += count;
    return row_ == layout_.shape.rows ? entry_.Finish() : absl::OkStatus();
  }

 private:
  StorageReader(TensorLayout layout, ZipEntry entry, std::vector<char> whole)
      : layout_(std::move(layout)), entry_(std::move(entry)), whole_(std::move(whole)) {}

  TensorLayout layout_;
  ZipEntry entry_;
  // Empty if the rows can be read in turn.
  std::vector<char> whole_;
  size_t row_ = 0;
};

class TensorRows final : public RowSource {
 public:
  TensorRows(std::string path, TensorLayout layout)
      : path_(std::move(path)), layout_(std::move(layout)) {}

  absl::Status ForEachBlock(size_t block_rows, BlockVisitor visit) const override {
    const absl::StatusOr<ZipArchive> archive = ZipArchive::Open(path_);
    MILSERVE_RETURN_IF_ERROR(Within(archive.status(), Printable(path_)));
    absl::StatusOr<StorageReader> reader = StorageReader::Open(*archive, layout_);
    MILSERVE_RETURN_IF_ERROR(Within(reader.status(), Printable(path_)));
    const auto [rows, features] = layout_.shape;
    std::vector<char> raw;
    std::vector<float> floats;
    for (size_t first = 0; first < rows; first += block_rows) {
      MILSERVE_RETURN_IF_ERROR(
          Within(reader->Next(std::min(block_rows, rows - first), raw), Printable(path_)));
      MILSERVE_RETURN_IF_ERROR(visit(layout_.dtype.View(raw, features, floats)));
    }
    return absl::OkStatus();
  }

 private:
  const std::string path_;
  const TensorLayout layout_;
};

// The folder that holds the archive's entries, with its slash.
absl::StatusOr<std::string> FindTensorFolder(const ZipArchive& archive) {
  const std::vector<std::string> names = archive.Names();
  std::string folder = names.empty() ? "" : names[0].substr(0, names[0].find('/') + 1);
  if (!archive.Has(folder + "data.pkl")) return NotAPlainTensor();
  if (archive.Has(folder + "byteorder") &&
      archive.ReadEntry(folder + "byteorder", kMaxPickleBytes).value_or("") != "little") {
    return Invalid("it is not little-endian; load it in PyTorch and save it again");
  }
  return folder;
}

}  // namespace

absl::StatusOr<BagFile> OpenTorch(const std::string& path, const ReadOptions& options) {
  // Before 1.6, the file was a bare pickle.
  if (std::ifstream(path, std::ios::binary).get() == 0x80) return NotAPlainTensor();
  MILSERVE_ASSIGN_OR_RETURN(const ZipArchive archive, ZipArchive::Open(path));
  MILSERVE_ASSIGN_OR_RETURN(const std::string folder, FindTensorFolder(archive));
  MILSERVE_ASSIGN_OR_RETURN(
      const TensorRecord tensor,
      ParseTensorPickle(archive.ReadEntry(folder + "data.pkl", kMaxPickleBytes).value_or("")));
  const std::string entry = folder + "data/" + tensor.storage_key;
  MILSERVE_ASSIGN_OR_RETURN(const ZipEntry storage, archive.OpenEntry(entry));
  if (std::error_code ignored; storage.size() > std::filesystem::file_size(path, ignored)) {
    return Invalid("it declares more bytes than the file has; write it again with torch.save");
  }
  MILSERVE_ASSIGN_OR_RETURN(TensorLayout layout, LayOutTensor(tensor, storage.size()));
  layout.entry = entry;
  BagFile file;
  file.features = layout.shape.features;
  file.type = layout.dtype.type();
  file.is_vector = IsVector(tensor.sizes);
  file.bag.rows = file.bag.slides.emplace_back().rows = layout.shape.rows;
  if (layout.dtype.widen != nullptr && file.bag.rows > 0) {
    MILSERVE_ASSIGN_OR_RETURN(StorageReader reader, StorageReader::Open(archive, layout));
    std::vector<char> raw;
    MILSERVE_RETURN_IF_ERROR(reader.Next(ExactRows(layout.shape), raw));
    file.exact_rows = layout.dtype.Widened(raw);
  }
  file.bag.source = std::make_shared<TensorRows>(path, std::move(layout));
  MILSERVE_RETURN_IF_ERROR(ReadSlideflowFiles(path, options, file));
  return file;
}

}  // namespace milserve::client
