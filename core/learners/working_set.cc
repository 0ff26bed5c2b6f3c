#include "core/learners/working_set.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <ranges>

#include "core/base/parallel.h"
#include "core/base/status.h"
#include "core/learners/row_picker.h"

namespace milserve {

WorkingSetSize WorkingSetSize::Of(std::span<const BagView> bags, size_t width) {
  constexpr size_t kMostFloats = 32 << 20;
  constexpr size_t kMostRows = 400'000;
  constexpr size_t kLeastPerBag = 10;
  constexpr size_t kMostPerBag = 16'384;
  const auto rows_under = [&](size_t limit) {
    size_t rows = 0;
    for (const BagView& bag : bags) rows += std::min(bag.rows(), limit);
    return rows;
  };
  const size_t budget = std::min(kMostRows, kMostFloats / Padded(width));
  size_t limit = kLeastPerBag;
  for (size_t step = kMostPerBag; step > 0; step /= 2) {
    if (limit + step <= kMostPerBag && rows_under(limit + step) <= budget) limit += step;
  }
  return {limit, rows_under(limit), rows_under(limit) == rows_under(SIZE_MAX)};
}

absl::StatusOr<ScaledBags> MakeWorkingSet(std::span<const BagView> bags,
                                          std::span<const uint32_t> labels, size_t classes,
                                          const Preprocessor& preprocessor, size_t rows_per_bag,
                                          Random random, Progress progress) {
  std::vector<uint32_t> starts = {0};
  std::vector<size_t> sizes;
  for (const BagView& bag : bags) {
    sizes.push_back(bag.rows());
    starts.push_back(starts.back() + std::min(bag.rows(), rows_per_bag));
  }
  std::optional<RowPicker> picker;
  if (std::ranges::max(sizes) > rows_per_bag) {
    MILSERVE_ASSIGN_OR_RETURN(
        picker, RowPicker::Create(bags, labels, classes, preprocessor, random, progress));
  }

  constexpr size_t kParts = 32;
  Matrix rows(starts.back(), preprocessor.width());
  MILSERVE_RETURN_IF_ERROR(ParallelFor(kParts, [&](size_t part) {
    for (size_t bag = part; bag < bags.size(); bag += kParts) {
      MILSERVE_RETURN_IF_ERROR(progress.Check());
      std::vector<uint32_t> picked(starts[bag + 1] - starts[bag]);
      std::iota(picked.begin(), picked.end(), 0);
      if (picked.size() < sizes[bag]) {
        MILSERVE_ASSIGN_OR_RETURN(picked,
                                  picker->Pick(bags[bag], picked.size(), random.Fork(2 + bag)));
      }
      MILSERVE_RETURN_IF_ERROR(preprocessor.ApplyAndCompact(
          bags[bag], picked, rows.mutable_view().Slice(starts[bag], picked.size())));
    }
    return absl::OkStatus();
  }));
  return ScaledBags(std::move(rows), std::move(starts), std::move(sizes));
}

}  // namespace milserve
