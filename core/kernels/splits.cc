#include "core/kernels/splits.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/splits.cc"
#include "hwy/foreach_target.h"
// Must follow foreach_target.h.
#include "core/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace milserve::HWY_NAMESPACE {
namespace {

// The gains of a vector of splits, with `Group` outputs in each pass over the bags.
template <size_t Group>
HWY_INLINE Vec SplitGains(const float* column, size_t stride, std::span<const uint32_t> bags,
                          const Rows& responses, const float* means, Vec threshold) {
  Vec left = Zeros();
  Vec squares = Zeros();
  for (size_t output = 0; output < responses.columns; output += Group) {
    Vec sums[Group];
    MILSERVE_UNROLL
    for (Vec& sum : sums) sum = Zeros();
    left = Zeros();
    for (const uint32_t bag : bags) {
      const Vec goes = hn::IfThenElseZero(hn::Le(Get(column + bag * stride), threshold), Splat(1));
      const float* const response = responses.Row(bag) + output;
      left = hn::Add(left, goes);
      MILSERVE_UNROLL
      for (size_t k = 0; k < Group; ++k) sums[k] = hn::MulAdd(goes, Splat(response[k]), sums[k]);
    }
    MILSERVE_UNROLL
    for (size_t k = 0; k < Group; ++k) {
      const Vec excess = hn::NegMulAdd(left, Splat(means[output + k]), sums[k]);
      squares = hn::MulAdd(excess, excess, squares);
    }
  }
  const Vec all = Splat(bags.size());
  const Vec pairs = hn::Mul(left, hn::Sub(all, left));
  return hn::IfThenElseZero(hn::Gt(pairs, Zeros()), hn::Div(hn::Mul(squares, all), pairs));
}

void FillSplits(const Rows& table, size_t first, std::span<const uint32_t> bags,
                const Rows& responses, const float* means, const float* fractions, Splits& out) {
  const size_t stride = table.stride();
  for (size_t k = 0; k < Splits::kCount; k += kLanes) {
    const float* const column = table.data + first + k;
    Vec least = Get(column + bags.front() * stride);
    Vec most = least;
    for (const uint32_t bag : bags) {
      least = hn::Min(least, Get(column + bag * stride));
      most = hn::Max(most, Get(column + bag * stride));
    }
    const Vec range = hn::Sub(most, least);
    const Vec threshold = hn::MulAdd(range, Get(fractions + k), least);
    const Vec gain = responses.columns == 1
                         ? SplitGains<1>(column, stride, bags, responses, means, threshold)
                         : SplitGains<8>(column, stride, bags, responses, means, threshold);
    // Another processor may round a column otherwise, and must not then take another path.
    const Vec rounding = hn::Mul(Splat(1e-4F), hn::Add(hn::Abs(least), hn::Abs(most)));
    Put(threshold, &out.thresholds[k]);
    Put(hn::IfThenElse(hn::Gt(range, rounding), gain, Splat(-1)), &out.gains[k]);
  }
}

}  // namespace
}  // namespace milserve::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace milserve {

HWY_EXPORT(FillSplits);

Splits TrySplits(const Rows& table, size_t first, std::span<const uint32_t> bags,
                 const Rows& responses, const float* means, const float* fractions) {
  Splits splits{};
  HWY_DYNAMIC_DISPATCH(FillSplits)(table, first, bags, responses, means, fractions, splits);
  return splits;
}

}  // namespace milserve
#endif  // HWY_ONCE
