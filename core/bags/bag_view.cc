#include "core/bags/bag_view.h"

#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>

#include "Eigen/Core"
#include "core/bags/limits.h"
#include "core/base/status.h"

namespace milserve {
namespace {

// Without its sign bit, an IEEE number orders as an integer does, with infinity
// and NaN above all others. That form of the test is easy to vectorize.
template <typename Bits>
bool AllAtMost(BagView rows, Bits largest) {
  using Signed = std::make_signed_t<Bits>;
  const auto* bits = static_cast<const char*>(rows.data());
  Signed beyond = 0;
  for (size_t i = 0; i < rows.rows() * rows.features(); ++i) {
    Signed value;
    std::memcpy(&value, bits + i * sizeof(Bits), sizeof(Bits));
    beyond |= static_cast<Signed>(largest) - (value & std::numeric_limits<Signed>::max());
  }
  return beyond >= 0;
}

bool AllUsable(BagView rows) {
  constexpr uint16_t kLargestHalf = 0x7BFF;
  return rows.type() == ElementType::kFloat32
             ? AllAtMost(rows, std::bit_cast<uint32_t>(kMaxMagnitude))
             : AllAtMost(rows, kLargestHalf);
}

}  // namespace

float BagView::At(size_t row, size_t feature) const {
  const size_t index = row * features_ + feature;
  if (type_ == ElementType::kFloat32) return reinterpret_cast<const float*>(data_)[index];
  return static_cast<float>(reinterpret_cast<const Eigen::half*>(data_)[index]);
}

absl::Status CheckValues(BagView rows, size_t rows_before, Gaps gaps) {
  for (size_t row = 0; row < rows.rows(); ++row) {
    if (AllUsable(rows.Rows(row, 1))) continue;
    for (size_t column = 0; column < rows.features(); ++column) {
      const float value = rows.At(row, column);
      if (std::abs(value) <= kMaxMagnitude) continue;
      if (std::isnan(value) && gaps == Gaps::kAllowed) continue;
      return Invalid(
          "row ", rows_before + row + 1, ", column ", column + 1, " is ", value,
          std::isfinite(value)
              ? absl::StrCat(", beyond the limit of ", kMaxMagnitude, "; rescale it")
              : ", which is not finite; replace it or drop the instance",
          std::isnan(value) ? ", or train with --missing impute (the setting `missing`)" : "");
    }
  }
  return absl::OkStatus();
}

}  // namespace milserve
