// The memory layout that all kernels share. It is the same for every instruction set.
#ifndef MILSERVE_CORE_KERNELS_MATRIX_H_
#define MILSERVE_CORE_KERNELS_MATRIX_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <new>
#include <span>
#include <vector>

#include "absl/strings/string_view.h"

namespace milserve {

// Floats in the widest vector. Rows and per-point arrays are padded to a multiple of it.
inline constexpr size_t kPadding = 16;

constexpr size_t RoundUp(size_t count, size_t step) { return (count + step - 1) / step * step; }
constexpr size_t Padded(size_t count) { return RoundUp(count, kPadding); }

template <typename T>
struct VectorAligned {
  using value_type = T;
  static constexpr std::align_val_t kAlignment{kPadding * sizeof(float)};

  VectorAligned() = default;
  template <typename U>
  explicit VectorAligned(const VectorAligned<U>& /*other*/) {}
  T* allocate(size_t count) { return static_cast<T*>(operator new(count * sizeof(T), kAlignment)); }
  void deallocate(T* memory, size_t /*count*/) { operator delete(memory, kAlignment); }
  bool operator==(const VectorAligned&) const = default;
};

using Floats = std::vector<float, VectorAligned<float>>;

// The values as floats, padded with zeros.
template <typename Values>
Floats PaddedCopy(const Values& values) {
  Floats copy(Padded(values.size()));
  std::copy(values.begin(), values.end(), copy.begin());
  return copy;
}

// Consecutive padded rows that someone else owns.
template <typename T>
struct BasicRows {
  T* data = nullptr;
  size_t rows = 0;
  size_t columns = 0;

  size_t stride() const { return Padded(columns); }
  T* Row(size_t row) const { return data + row * stride(); }
  BasicRows Slice(size_t first, size_t count) const { return {Row(first), count, columns}; }
  // Those of `count` rows from `first` that exist, for a kernel to draw into the cache.
  absl::string_view Bytes(size_t first, size_t count) const {
    first = std::min(first, rows);
    return {reinterpret_cast<const char*>(Row(first)),
            std::min(count, rows - first) * stride() * sizeof(float)};
  }
  // NOLINTNEXTLINE(google-explicit-constructor): as a pointer converts to a pointer to const.
  operator BasicRows<const T>() const { return {data, rows, columns}; }
};
using Rows = BasicRows<const float>;
using MutableRows = BasicRows<float>;

// Row-major floats, all zero at first. Kernels rely on the padding of instances and
// points staying zero. One more vector may be read past the last row.
class Matrix {
 public:
  Matrix() = default;
  Matrix(size_t rows, size_t columns)
      : rows_(rows), columns_(columns), values_(rows * Padded(columns) + kPadding) {}

  // From row-major values without padding, and back.
  template <typename T>
  static Matrix FromDense(std::span<const T> values, size_t columns) {
    Matrix matrix(values.size() / columns, columns);
    for (size_t row = 0; row < matrix.rows(); ++row) {
      std::copy_n(&values[row * columns], columns, matrix.Row(row));
    }
    return matrix;
  }
  template <typename T>
  std::vector<T> ToDense() const {
    std::vector<T> values(rows_ * columns_);
    for (size_t row = 0; row < rows_; ++row)
      std::copy_n(Row(row), columns_, &values[row * columns_]);
    return values;
  }

  size_t rows() const { return rows_; }
  size_t columns() const { return columns_; }
  float* Row(size_t row) { return &values_[row * Padded(columns_)]; }
  const float* Row(size_t row) const { return &values_[row * Padded(columns_)]; }
  Rows view() const { return {values_.data(), rows_, columns_}; }
  MutableRows mutable_view() { return {values_.data(), rows_, columns_}; }
  void SetRow(size_t row, const float* values) { std::copy_n(values, columns_, Row(row)); }
  void Zero() { std::ranges::fill(values_, 0.0F); }
  bool operator==(const Matrix&) const = default;

  // A copy of the listed rows.
  static Matrix Take(Rows rows, std::span<const uint32_t> chosen) {
    Matrix taken(chosen.size(), rows.columns);
    for (size_t i = 0; i < chosen.size(); ++i) {
      const float* const later = rows.Row(chosen[std::min(i + 4, chosen.size() - 1)]);
      for (size_t k = 0; k < rows.columns; k += kPadding) __builtin_prefetch(later + k);
      taken.SetRow(i, rows.Row(chosen[i]));
    }
    return taken;
  }
  Matrix Take(std::span<const uint32_t> chosen) const { return Take(view(), chosen); }

  // The rows of the first, then those of the second, which has as many columns or no rows.
  static Matrix Stacked(const Matrix& top, const Matrix& bottom) {
    Matrix both(top.rows_ + bottom.rows_, std::max(top.columns_, bottom.columns_));
    for (size_t row = 0; row < both.rows_; ++row) {
      both.SetRow(row, row < top.rows_ ? top.Row(row) : bottom.Row(row - top.rows_));
    }
    return both;
  }

  Matrix Transposed() const {
    Matrix turned(columns_, rows_);
    // A strip of rows fills whole cache lines of the result.
    for (size_t first = 0; first < rows_; first += kPadding) {
      const size_t end = std::min(first + kPadding, rows_);
      for (size_t i = 0; i < columns_; ++i) {
        for (size_t row = first; row < end; ++row) turned.Row(i)[row] = Row(row)[i];
      }
    }
    return turned;
  }

 private:
  size_t rows_ = 0;
  size_t columns_ = 0;
  Floats values_;
};

// Views `buffer` as a table, growing it if need be. What it held is left there.
inline MutableRows Reuse(Floats& buffer, size_t rows, size_t columns) {
  const size_t needed = rows * Padded(columns) + kPadding;
  if (buffer.size() < needed) buffer.resize(needed);
  return {buffer.data(), rows, columns};
}

}  // namespace milserve

#endif  // MILSERVE_CORE_KERNELS_MATRIX_H_
