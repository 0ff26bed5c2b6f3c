// Vector helpers for the kernels. Included once for each instruction set, after
// hwy/foreach_target.h.
#if defined(MILSERVE_CORE_KERNELS_SIMD_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef MILSERVE_CORE_KERNELS_SIMD_INL_H_
#undef MILSERVE_CORE_KERNELS_SIMD_INL_H_
#else
#define MILSERVE_CORE_KERNELS_SIMD_INL_H_
#endif

#include <cstring>
#include <numbers>

#include "core/kernels/matrix.h"
#include "hwy/contrib/math/math-inl.h"
#include "hwy/highway.h"

// Tiles stay in registers only if the loops over them are unrolled.
#define MILSERVE_UNROLL _Pragma("GCC unroll 8")

HWY_BEFORE_NAMESPACE();
namespace milserve::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::CappedTag<float, kPadding>;
using Vec = hn::Vec<Tag>;
inline constexpr Tag kTag;
inline constexpr size_t kLanes = hn::MaxLanes(kTag);
// AVX-512 has 32 vector registers; the other x86 sets have 16.
inline constexpr bool kManyRegisters = kLanes == 16;

HWY_INLINE Vec Splat(float value) { return hn::Set(kTag, value); }
HWY_INLINE Vec Zeros() { return hn::Zero(kTag); }
HWY_INLINE Vec Get(const float* from) { return hn::LoadU(kTag, from); }
HWY_INLINE void Put(Vec values, float* to) { hn::StoreU(values, kTag, to); }
HWY_INLINE float Sum(Vec values) { return hn::GetLane(hn::SumOfLanes(kTag, values)); }

// exp(exponent) for exponents up to about 0. Results that could lead to denormals, which
// are very slow, become 0. On this narrow range it takes half the operations of hn::Exp.
HWY_INLINE Vec Decay(Vec exponent) {
  const hn::RebindToSigned<Tag> integers;
  const Vec floor = Splat(-40);
  const Vec x = hn::Max(exponent, floor);
  // Adding 1.5 * 2^23 rounds x / log(2) to an integer n, and leaves it in the low bits.
  const Vec rounder = Splat(0x1.8p23F);
  const Vec shifted = hn::MulAdd(x, Splat(std::numbers::log2e_v<float>), rounder);
  const Vec rest = hn::NegMulAdd(hn::Sub(shifted, rounder), Splat(std::numbers::ln2_v<float>), x);
  Vec series = Splat(1.0F / 720);
  MILSERVE_UNROLL
  for (const float term : {1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1.0F, 1.0F}) {
    series = hn::MulAdd(series, rest, Splat(term));
  }
  const auto bits =
      hn::Add(hn::BitCast(integers, series), hn::ShiftLeft<23>(hn::BitCast(integers, shifted)));
  return hn::IfThenElseZero(hn::Gt(exponent, floor), hn::BitCast(kTag, bits));
}

// tanh(z / 2).
HWY_INLINE Vec HalfTanh(Vec z) {
  const Vec one = Splat(1);
  const Vec decay = Decay(hn::Neg(hn::Abs(z)));
  return hn::CopySignToAbs(hn::Abs(hn::Div(hn::Sub(one, decay), hn::Add(one, decay))), z);
}

#if HWY_TARGET == HWY_SCALAR
HWY_INLINE void PutSums(Vec a, Vec b, Vec c, Vec d, float* to) {
  to[0] = Sum(a);
  to[1] = Sum(b);
  to[2] = Sum(c);
  to[3] = Sum(d);
}
#else
template <typename D>
HWY_INLINE void PutFolded(D tag, hn::Vec<D> blocks, float* to) {
  if constexpr (hn::MaxLanes(D()) == 4) {
    hn::StoreU(blocks, tag, to);
  } else {
    const hn::Half<D> half;
    PutFolded(half, hn::Add(hn::LowerHalf(half, blocks), hn::UpperHalf(half, blocks)), to);
  }
}

// Writes the sums of the lanes of four vectors, for far less than four reductions.
HWY_INLINE void PutSums(Vec a, Vec b, Vec c, Vec d, float* to) {
  const auto weave = [](Vec x, Vec y) HWY_ATTR {
    return hn::Add(hn::InterleaveLower(kTag, x, y), hn::InterleaveUpper(kTag, x, y));
  };
  PutFolded(kTag, weave(weave(a, c), weave(b, d)), to);
}
#endif

// Reads features as users sent them.
HWY_INLINE Vec GetRaw(const float* from) { return Get(from); }
HWY_INLINE Vec GetRaw(const hwy::float16_t* from) {
  const hn::Rebind<hwy::float16_t, Tag> narrow;
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
  return hn::PromoteTo(kTag, hn::LoadU(narrow, from));
#else
  // Without F16C, Highway widens infinity and NaN to numbers above the largest half.
  const Vec wide = hn::PromoteTo(kTag, hn::LoadU(narrow, from));
  return hn::IfThenElse(hn::Gt(hn::Abs(wide), Splat(65504)), hn::Inf(kTag), wide);
#endif
}

// The first `count` of them and zeros, touching nothing at or past `end`.
template <typename T>
HWY_INLINE Vec GetRawTail(const T* from, size_t count, const T* end) {
  if (static_cast<size_t>(end - from) >= kLanes) {
    return hn::IfThenElseZero(hn::FirstN(kTag, count), GetRaw(from));
  }
  T copy[kLanes] = {};
  std::memcpy(copy, from, count * sizeof(T));
  return GetRaw(copy);
}

}  // namespace milserve::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // MILSERVE_CORE_KERNELS_SIMD_INL_H_
