// The variables of a MATLAB file, through matio.
#ifndef MILSERVE_CLIENT_READERS_IO_MAT_FILE_H_
#define MILSERVE_CLIENT_READERS_IO_MAT_FILE_H_

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

struct matvar_t;  // NOLINT(readability-identifier-naming): matio names it.

namespace milserve::client {

// A two-dimensional MATLAB array. Anything else is of kind kOther, with no elements.
class MatArray {
 public:
  enum class Kind { kNumbers, kText, kCells, kObject, kOther };

  explicit MatArray(std::shared_ptr<const matvar_t> variable);

  Kind kind() const { return kind_; }
  std::string name() const;
  size_t rows() const { return rows_; }
  size_t columns() const { return columns_; }
  size_t size() const { return rows_ * columns_; }
  bool is_vector() const { return rows_ == 1 || columns_ == 1; }

  // Of kNumbers, dense or sparse.
  double Number(size_t row, size_t column) const;
  // Of kCells.
  MatArray Cell(size_t row, size_t column) const;

  // One text for each entry of a vector of numbers or cells, or for each row of
  // characters. NaN and empty cells are blank.
  absl::StatusOr<std::vector<std::string>> Texts() const;

 private:
  absl::StatusOr<std::string> RowText(size_t row) const;

  std::shared_ptr<const matvar_t> variable_;
  Kind kind_ = Kind::kOther;
  size_t rows_ = 0;
  size_t columns_ = 0;
};

// Reads every variable into memory, unless the file declares more than it could hold.
absl::StatusOr<std::vector<MatArray>> ReadMatVariables(const std::string& path);

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_READERS_IO_MAT_FILE_H_
