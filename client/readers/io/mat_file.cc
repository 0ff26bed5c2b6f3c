#include "client/readers/io/mat_file.h"

#include <matio.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <cstdint>
#include <fstream>
#include <span>
#include <utility>

#include "client/readers/io/numbers.h"
#include "client/readers/limits.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace milserve::client {
namespace {

// No deflate stream unpacks to more than this many times its size.
constexpr double kMaxCompression = 1'032;

// matio reports damage to a log function, and may then carry on.
thread_local std::string last_complaint;

void NoteComplaint(int level, char* message) {
  if (level <= MATIO_LOG_LEVEL_CRITICAL) last_complaint = message;
}

template <typename T>
double ElementAs(const void* data, size_t index) {
  return static_cast<double>(static_cast<const T*>(data)[index]);
}

using ElementReader = double (*)(const void*, size_t);

// Null for a type that is not a number.
ElementReader ReaderOf(matio_types type) {
  switch (type) {
    case MAT_T_DOUBLE:
      return ElementAs<double>;
    case MAT_T_SINGLE:
      return ElementAs<float>;
    case MAT_T_INT8:
      return ElementAs<int8_t>;
    case MAT_T_INT16:
      return ElementAs<int16_t>;
    case MAT_T_INT32:
      return ElementAs<int32_t>;
    case MAT_T_INT64:
      return ElementAs<int64_t>;
    case MAT_T_UTF8:
    case MAT_T_UINT8:
      return ElementAs<uint8_t>;
    case MAT_T_UTF16:
    case MAT_T_UINT16:
      return ElementAs<uint16_t>;
    case MAT_T_UINT32:
      return ElementAs<uint32_t>;
    case MAT_T_UINT64:
      return ElementAs<uint64_t>;
    default:
      return nullptr;
  }
}

bool IsSoundSparse(const mat_sparse_t& sparse, size_t columns) {
  if (sparse.jc == nullptr || sparse.njc != columns + 1) return false;
  const size_t stored = sparse.jc[columns];
  return std::is_sorted(sparse.jc, sparse.jc + sparse.njc) &&
         stored <= std::min(sparse.nir, sparse.ndata) &&
         (stored == 0 || (sparse.ir != nullptr && sparse.data != nullptr));
}

MatArray::Kind KindOf(const matvar_t& variable) {
  using enum MatArray::Kind;
  if (variable.class_type == MAT_C_OBJECT || variable.class_type == MAT_C_OPAQUE) return kObject;
  if (variable.rank != 2 || variable.dims == nullptr || variable.isComplex != 0) return kOther;
  const size_t size = variable.dims[0] * variable.dims[1];
  if (size == 0) return kNumbers;
  if (variable.data == nullptr) return kOther;
  if (variable.class_type == MAT_C_CELL) {
    return variable.nbytes / sizeof(matvar_t*) >= size ? kCells : kOther;
  }
  if (ReaderOf(variable.data_type) == nullptr) return kOther;
  if (variable.class_type == MAT_C_SPARSE) {
    const auto& sparse = *static_cast<const mat_sparse_t*>(variable.data);
    return IsSoundSparse(sparse, variable.dims[1]) ? kNumbers : kOther;
  }
  if (variable.nbytes / Mat_SizeOf(variable.data_type) < size) return kOther;
  return variable.class_type == MAT_C_CHAR ? kText : kNumbers;
}

// The elements that reading the variable would allocate.
double DeclaredElements(matvar_t* variable) {
  if (variable == nullptr || variable->dims == nullptr) return 0;
  double elements = variable->class_type == MAT_C_SPARSE ? 0 : 1;
  for (int i = 0; i < variable->rank; ++i) elements *= variable->dims[i];
  const bool has_parts = variable->class_type == MAT_C_CELL || variable->class_type == MAT_C_STRUCT;
  if (!has_parts || variable->data == nullptr) return elements;
  for (matvar_t* part :
       std::span(static_cast<matvar_t**>(variable->data), variable->nbytes / sizeof(matvar_t*))) {
    elements += DeclaredElements(part);
  }
  return elements;
}

// Returns the file's size. matio reads a version 5 file that is cut short as if it went on
// with zeros, so this walks the lengths of its variables.
absl::StatusOr<size_t> CheckLength(const std::string& path) {
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  if (!file) return absl::ErrnoToStatus(errno, "cannot open it");
  const std::streamoff size = file.tellg();
  constexpr std::streamoff kHeaderBytes = 128;
  std::array<char, 4> version = {};
  file.seekg(kHeaderBytes - std::ssize(version)).read(version.data(), version.size());
  if (version != std::array<char, 4>{0, 1, 'I', 'M'}) return size;
  std::array<uint32_t, 2> type_and_bytes = {};
  for (std::streamoff at = kHeaderBytes; at < size;) {
    file.seekg(at).read(reinterpret_cast<char*>(type_and_bytes.data()), sizeof type_and_bytes);
    at += std::streamoff{sizeof type_and_bytes} + type_and_bytes[1];
    if (at > size)
      return Invalid("it declares ", at, " bytes but holds ", size, "; it is cut short");
  }
  return size;
}

}  // namespace

MatArray::MatArray(std::shared_ptr<const matvar_t> variable) : variable_(std::move(variable)) {
  if (variable_ == nullptr) return;
  kind_ = KindOf(*variable_);
  if (kind_ == Kind::kObject || kind_ == Kind::kOther) return;
  rows_ = variable_->dims[0];
  columns_ = variable_->dims[1];
}

std::string MatArray::name() const {
  return variable_ != nullptr && variable_->name != nullptr ? variable_->name : "";
}

double MatArray::Number(size_t row, size_t column) const {
  const ElementReader element = ReaderOf(variable_->data_type);
  if (variable_->class_type != MAT_C_SPARSE) return element(variable_->data, column * rows_ + row);
  const auto& sparse = *static_cast<const mat_sparse_t*>(variable_->data);
  const auto* end = sparse.ir + sparse.jc[column + 1];
  const auto* found =
      std::lower_bound<const mat_uint32_t*>(sparse.ir + sparse.jc[column], end, row);
  return found != end && *found == row ? element(sparse.data, found - sparse.ir) : 0;
}

MatArray MatArray::Cell(size_t row, size_t column) const {
  return MatArray({variable_, static_cast<matvar_t**>(variable_->data)[column * rows_ + row]});
}

absl::StatusOr<std::string> MatArray::RowText(size_t row) const {
  if (variable_->data_type == MAT_T_UTF8 && rows_ == 1) {
    return std::string(static_cast<const char*>(variable_->data), variable_->nbytes);
  }
  std::string text;
  for (size_t column = 0; column < columns_; ++column) {
    const double code = Number(row, column);
    if (std::isnan(code) || code < 0 || code >= 128) {
      return Invalid("its text is not ASCII; give the labels in a table, with --labels");
    }
    text += static_cast<char>(code);
  }
  return std::string(Trim(text));
}

absl::StatusOr<std::vector<std::string>> MatArray::Texts() const {
  const size_t count = kind_ == Kind::kText ? rows_ : size();
  if (count > kMaxValuesInMemory / sizeof(std::string)) return TooManyValues();
  if (kind_ == Kind::kObject || kind_ == Kind::kOther ||
      (kind_ != Kind::kText && count > 0 && !is_vector())) {
    return Invalid("it must be a vector of numbers or of texts");
  }
  std::vector<std::string> texts(count);
  for (size_t i = 0; i < count; ++i) {
    if (kind_ == Kind::kText) {
      MILSERVE_ASSIGN_OR_RETURN(texts[i], RowText(i));
    } else if (kind_ == Kind::kNumbers) {
      const double number = Number(i % rows_, i / rows_);
      if (!std::isnan(number)) texts[i] = NumberText(number);
    } else {
      MILSERVE_ASSIGN_OR_RETURN(const auto inner, Cell(i % rows_, i / rows_).Texts());
      if (inner.size() > 1) return Invalid("cell ", i + 1, " holds more than one value");
      if (!inner.empty()) texts[i] = inner.front();
    }
  }
  return texts;
}

absl::StatusOr<std::vector<MatArray>> ReadMatVariables(const std::string& path) {
  MILSERVE_ASSIGN_OR_RETURN(const size_t file_bytes, CheckLength(path));
  Mat_LogInitFunc("milserve", NoteComplaint);
  last_complaint.clear();
  const std::unique_ptr<mat_t, int (*)(mat_t*)> file(Mat_Open(path.c_str(), MAT_ACC_RDONLY),
                                                     Mat_Close);
  if (file == nullptr) return Invalid("it is not a MATLAB file; write it with save(FILE, '-v7')");

  std::vector<MatArray> variables;
  double elements = 0;
  while (true) {
    const std::shared_ptr<matvar_t> variable(Mat_VarReadNextInfo(file.get()), Mat_VarFree);
    if (variable == nullptr) break;
    if (KindOf(*variable) != MatArray::Kind::kObject) {
      elements += DeclaredElements(variable.get());
      if (elements > kMaxCompression * file_bytes) {
        return Invalid("it declares more values than its ", file_bytes, " bytes could hold");
      }
      if (elements > kMaxValuesInMemory) return TooManyValues();
      Mat_VarReadDataAll(file.get(), variable.get());
    }
    variables.emplace_back(variable);
  }
  if (!last_complaint.empty()) return Invalid("it is damaged (", Printable(last_complaint), ")");
  return variables;
}

}  // namespace milserve::client
