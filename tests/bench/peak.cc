#include "tests/bench/peak.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tests/bench/peak.cc"
#include "hwy/foreach_target.h"
// Must follow foreach_target.h.
#include "core/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace milserve::HWY_NAMESPACE {
namespace {

double MultiplyAdds(size_t iterations, float& sink) {
  constexpr size_t kChains = 12;
  const Vec factor = Splat(0.5F);
  Vec chains[kChains];
  for (size_t k = 0; k < kChains; ++k) chains[k] = Splat(sink + k);
  for (size_t i = 0; i < iterations; ++i) {
    _Pragma("GCC unroll 12") for (Vec& chain : chains) chain = hn::MulAdd(chain, factor, factor);
  }
  sink = 0;
  for (const Vec& chain : chains) sink += Sum(chain);
  return 2.0 * kLanes * kChains * iterations;
}

float ReadAll(std::span<const float> values) {
  Vec sums[4] = {Zeros(), Zeros(), Zeros(), Zeros()};
  for (size_t i = 0; i < values.size(); i += 4 * kLanes) {
    MILSERVE_UNROLL
    for (size_t k = 0; k < 4; ++k) sums[k] = hn::Add(sums[k], Get(&values[i + k * kLanes]));
  }
  return Sum(hn::Add(hn::Add(sums[0], sums[1]), hn::Add(sums[2], sums[3])));
}

}  // namespace
}  // namespace milserve::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace milserve {

HWY_EXPORT(MultiplyAdds);
HWY_EXPORT(ReadAll);

double MultiplyAdds(size_t iterations, float& sink) {
  return HWY_DYNAMIC_DISPATCH(MultiplyAdds)(iterations, sink);
}
float ReadAll(std::span<const float> values) { return HWY_DYNAMIC_DISPATCH(ReadAll)(values); }

}  // namespace milserve
#endif  // HWY_ONCE
