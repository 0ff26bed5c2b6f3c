#ifndef MILSERVE_CLIENT_CPP_ROW_SOURCE_H_
#define MILSERVE_CLIENT_CPP_ROW_SOURCE_H_

#include <cstddef>
#include <memory>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "core/bags/bag_view.h"

namespace milserve::client {

// Takes one block of rows, which lasts until it returns. An error ends the reading.
using BlockVisitor = absl::FunctionRef<absl::Status(BagView)>;

// The features of one bag, wherever they lie. They can be read any number of times.
class RowSource {
 public:
  virtual ~RowSource() = default;

  // Visits all rows in order, in blocks of 1 to `block_rows` rows.
  virtual absl::Status ForEachBlock(size_t block_rows, BlockVisitor visit) const = 0;
};

using Rows = std::shared_ptr<const RowSource>;

// Row-major `values`, `features` in each row.
Rows OwnRows(std::vector<float> values, size_t features);

// Copies nothing; the caller keeps the memory of `view` alive and unchanged.
Rows BorrowRows(BagView view);

// The rows of each part in turn. No block spans two parts.
Rows JoinRows(std::vector<Rows> parts);

// Only `columns` of `rows`, in that order.
Rows SelectColumns(Rows rows, std::shared_ptr<const std::vector<size_t>> columns);

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_CPP_ROW_SOURCE_H_
