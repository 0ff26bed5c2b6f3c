#include "client/cpp/row_source.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/base/status.h"

namespace milserve::client {
namespace {

class MemoryRows final : public RowSource {
 public:
  explicit MemoryRows(BagView view) : view_(view) {}
  MemoryRows(std::vector<float> values, size_t features)
      : values_(std::move(values)), view_(values_, features) {}

  absl::Status ForEachBlock(size_t block_rows, BlockVisitor visit) const override {
    for (size_t first = 0; first < view_.rows(); first += block_rows) {
      MILSERVE_RETURN_IF_ERROR(
          visit(view_.Rows(first, std::min(block_rows, view_.rows() - first))));
    }
    return absl::OkStatus();
  }

 private:
  const std::vector<float> values_;
  const BagView view_;
};

class JoinedRows final : public RowSource {
 public:
  explicit JoinedRows(std::vector<Rows> parts) : parts_(std::move(parts)) {}

  absl::Status ForEachBlock(size_t block_rows, BlockVisitor visit) const override {
    for (const Rows& part : parts_) MILSERVE_RETURN_IF_ERROR(part->ForEachBlock(block_rows, visit));
    return absl::OkStatus();
  }

 private:
  const std::vector<Rows> parts_;
};

class SelectedColumns final : public RowSource {
 public:
  SelectedColumns(Rows rows, std::shared_ptr<const std::vector<size_t>> columns)
      : rows_(std::move(rows)), columns_(std::move(columns)) {}

  absl::Status ForEachBlock(size_t block_rows, BlockVisitor visit) const override {
    std::vector<float> storage;
    return rows_->ForEachBlock(block_rows, [&](BagView block) {
      storage.resize(block.rows() * columns_->size());
      if (block.type() == ElementType::kFloat32) {
        Gather<ElementBytes(ElementType::kFloat32)>(block, storage.data());
      } else {
        Gather<ElementBytes(ElementType::kFloat16)>(block, storage.data());
      }
      return visit(BagView(storage.data(), block.rows(), columns_->size(), block.type()));
    });
  }

 private:
  template <size_t kBytes>
  void Gather(BagView block, void* storage) const {
    auto* to = static_cast<char*>(storage);
    for (size_t row = 0; row < block.rows(); ++row) {
      const char* from = block.Rows(row, 1).bytes().data();
      for (const size_t column : *columns_) {
        std::memcpy(to, from + column * kBytes, kBytes);
        to += kBytes;
      }
    }
  }

  const Rows rows_;
  const std::shared_ptr<const std::vector<size_t>> columns_;
};

}  // namespace

Rows OwnRows(std::vector<float> values, size_t features) {
  return std::make_shared<MemoryRows>(std::move(values), features);
}

Rows BorrowRows(BagView view) { return std::make_shared<MemoryRows>(view); }

Rows JoinRows(std::vector<Rows> parts) { return std::make_shared<JoinedRows>(std::move(parts)); }

Rows SelectColumns(Rows rows, std::shared_ptr<const std::vector<size_t>> columns) {
  return std::make_shared<SelectedColumns>(std::move(rows), std::move(columns));
}

}  // namespace milserve::client
