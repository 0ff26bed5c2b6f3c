#ifndef MILSERVE_CORE_BAGS_BAG_VIEW_H_
#define MILSERVE_CORE_BAGS_BAG_VIEW_H_

#include <cstddef>
#include <span>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace milserve {

enum class ElementType { kFloat32, kFloat16 };

constexpr size_t ElementBytes(ElementType type) { return type == ElementType::kFloat32 ? 4 : 2; }

// Row-major instances, one row each, in memory that someone else owns. `data` is
// aligned to its element type.
class BagView {
 public:
  BagView() = default;
  BagView(const void* data, size_t rows, size_t features, ElementType type)
      : data_(static_cast<const char*>(data)), rows_(rows), features_(features), type_(type) {}
  // `features` is not 0, and divides the number of values.
  BagView(std::span<const float> values, size_t features)
      : BagView(values.data(), values.size() / features, features, ElementType::kFloat32) {}

  const void* data() const { return data_; }
  size_t rows() const { return rows_; }
  size_t features() const { return features_; }
  ElementType type() const { return type_; }
  size_t row_bytes() const { return features_ * ElementBytes(type_); }
  absl::string_view bytes() const { return {data_, rows_ * row_bytes()}; }

  BagView Rows(size_t first, size_t count) const {
    return {data_ + first * row_bytes(), count, features_, type_};
  }

  // One value, widened if need be. Not for hot loops.
  float At(size_t row, size_t feature) const;

 private:
  const char* data_ = nullptr;
  size_t rows_ = 0;
  size_t features_ = 0;
  ElementType type_ = ElementType::kFloat32;
};

// Whether a feature may be NaN, to say that it is unknown.
enum class Gaps { kRefused, kAllowed };

// InvalidArgument, naming row and column from 1, for the first value that is not
// finite or is beyond kMaxMagnitude. `rows_before` rows of the bag precede `rows`.
absl::Status CheckValues(BagView rows, size_t rows_before = 0, Gaps gaps = Gaps::kRefused);

}  // namespace milserve

#endif  // MILSERVE_CORE_BAGS_BAG_VIEW_H_
