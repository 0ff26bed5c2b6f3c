#include "core/kernels/scaling.h"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/scaling.cc"
#include "hwy/foreach_target.h"
// Must follow foreach_target.h.
#include "core/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace milserve::HWY_NAMESPACE {
namespace {

struct Squares {
  Vec unclipped;
  Vec clipped;
};

// Scales `Count` rows side by side, so that each centre and scale is loaded once for all.
template <typename T, bool Clip, size_t Count>
HWY_INLINE bool ScaleGroup(const T* in, const T* end, size_t features, const RowScaling& scaling,
                           MutableRows out, float* norms, float* radii) {
  // Leaves room to add two such squares and a product without overflow.
  constexpr float kLargestSquare = 1e36F;
  // Independent sums, so that each addition need not wait for the last.
  constexpr size_t kParts = 4;
  constexpr size_t kLookAhead = 8 * kLanes;
  const float* const centers = scaling.center.data();
  const float* const scales = scaling.scale.data();
  const Vec clip = Splat(scaling.clip);
  Squares squares[Count][kParts];
  MILSERVE_UNROLL
  for (auto& row : squares) row[0] = row[1] = row[2] = row[3] = {Zeros(), Zeros()};
  const auto scale_at = [&](size_t at, size_t part, const auto& get) HWY_ATTR {
    const Vec center = Get(centers + at);
    const Vec scale = Get(scales + at);
    MILSERVE_UNROLL
    for (size_t r = 0; r < Count; ++r) {
      // Users' rows are seldom aligned, and a load across two lines is slow unless both are near.
      __builtin_prefetch(in + r * features + at + kLookAhead);
      Squares& sums = squares[r][part];
      Vec value = hn::Mul(hn::Sub(get(in + r * features + at), center), scale);
      sums.unclipped = hn::MulAdd(value, value, sums.unclipped);
      if constexpr (Clip) {
        value = hn::Min(hn::Max(value, hn::Neg(clip)), clip);
        sums.clipped = hn::MulAdd(value, value, sums.clipped);
      }
      Put(value, out.Row(r) + at);
    }
  };
  const auto whole = [](const T* from) HWY_ATTR { return GetRaw(from); };
  size_t i = 0;
  for (; i + kParts * kLanes <= features; i += kParts * kLanes) {
    MILSERVE_UNROLL
    for (size_t part = 0; part < kParts; ++part) scale_at(i + part * kLanes, part, whole);
  }
  for (; i + kLanes <= features; i += kLanes) scale_at(i, 0, whole);
  if (i < features) {
    scale_at(i, 1, [&](const T* from) HWY_ATTR { return GetRawTail(from, features - i, end); });
    i += kLanes;
  }

  bool usable = true;
  MILSERVE_UNROLL
  for (size_t r = 0; r < Count; ++r) {
    float* const to = out.Row(r);
    for (size_t k = i; k < out.stride(); k += kLanes) Put(Zeros(), to + k);
    const auto total = [&](Vec Squares::* which) HWY_ATTR {
      return Sum(hn::Add(hn::Add(squares[r][0].*which, squares[r][1].*which),
                         hn::Add(squares[r][2].*which, squares[r][3].*which)));
    };
    // Infinity and NaN reach this sum even from a feature whose scale is 0.
    const float unclipped = total(&Squares::unclipped);
    usable &= unclipped <= kLargestSquare;
    norms[r] = radii[r] = Clip ? total(&Squares::clipped) : unclipped;
    if (scaling.squared_length > 0 && radii[r] > 1e-20F) {
      const Vec factor = Splat(std::sqrt(scaling.squared_length / radii[r]));
      for (size_t k = 0; k < features; k += kLanes) Put(hn::Mul(Get(to + k), factor), to + k);
      norms[r] = scaling.squared_length;
    }
  }
  return usable;
}

template <typename T, bool Clip>
HWY_FLATTEN bool ScaleRowsOf(const BagView& raw, const RowScaling& scaling, const MutableRows& out,
                             float* norms, float* radii) {
  constexpr size_t kGroup = kManyRegisters ? 3 : 1;
  const size_t features = raw.features();
  const T* const in = static_cast<const T*>(raw.data());
  const T* const end = in + raw.rows() * features;
  bool usable = true;
  size_t row = 0;
  for (; row + kGroup <= raw.rows(); row += kGroup) {
    usable &= ScaleGroup<T, Clip, kGroup>(in + row * features, end, features, scaling,
                                          out.Slice(row, kGroup), norms + row, radii + row);
  }
  for (; row < raw.rows(); ++row) {
    usable &= ScaleGroup<T, Clip, 1>(in + row * features, end, features, scaling, out.Slice(row, 1),
                                     norms + row, radii + row);
  }
  return usable;
}

bool ScaleRows(const BagView& raw, const RowScaling& scaling, const MutableRows& out, float* norms,
               float* radii) {
  const bool clip = scaling.clip > 0;
  const auto kernel =
      raw.type() == ElementType::kFloat32
          ? (clip ? ScaleRowsOf<float, true> : ScaleRowsOf<float, false>)
          : (clip ? ScaleRowsOf<hwy::float16_t, true> : ScaleRowsOf<hwy::float16_t, false>);
  return kernel(raw, scaling, out, norms, radii);
}

template <typename T>
void SumColumnsOf(BagView raw, Rows bounds, MutableRows sums) {
  const size_t features = raw.features();
  const T* const first = static_cast<const T*>(raw.data());
  const T* const end = first + raw.rows() * features;
  const auto get = [&](const T* row, size_t i) HWY_ATTR {
    return i + kLanes <= features ? GetRaw(row + i) : GetRawTail(row + i, features - i, end);
  };
  const auto is_known = [](Vec value) HWY_ATTR { return hn::Lt(hn::Abs(value), hn::Inf(kTag)); };
  const auto bounded = [&](Vec value, size_t i) HWY_ATTR {
    return hn::Min(hn::Max(value, Get(bounds.Row(kFloor) + i)), Get(bounds.Row(kCeiling) + i));
  };
  float* const shifts = sums.Row(kShift);
  float* const known = sums.Row(kKnown);
  float* const sum = sums.Row(kShiftedSum);
  float* const squares = sums.Row(kShiftedSquares);
  float* const lowest = sums.Row(kLowest);
  float* const highest = sums.Row(kHighest);
  for (size_t i = 0; i < features; i += kLanes) {
    const Vec value = get(first, i);
    const Vec shift =
        hn::IfThenElse(is_known(value), bounded(value, i), Get(bounds.Row(kMiddle) + i));
    for (float* const row : {shifts, lowest, highest}) Put(shift, row + i);
    for (float* const row : {known, sum, squares}) Put(Zeros(), row + i);
  }
  for (const T* row = first; row < end; row += features) {
    for (size_t i = 0; i < features; i += kLanes) {
      const Vec given = get(row, i);
      const auto present = is_known(given);
      const Vec value = hn::IfThenElse(present, bounded(given, i), Get(shifts + i));
      const Vec shifted = hn::Sub(value, Get(shifts + i));
      Put(hn::Add(Get(known + i), hn::IfThenElseZero(present, Splat(1))), known + i);
      Put(hn::Add(Get(sum + i), shifted), sum + i);
      Put(hn::MulAdd(shifted, shifted, Get(squares + i)), squares + i);
      Put(hn::Min(Get(lowest + i), value), lowest + i);
      Put(hn::Max(Get(highest + i), value), highest + i);
    }
  }
}

void SumColumns(BagView raw, Rows bounds, MutableRows sums) {
  const auto kernel =
      raw.type() == ElementType::kFloat32 ? SumColumnsOf<float> : SumColumnsOf<hwy::float16_t>;
  kernel(raw, bounds, sums);
}

}  // namespace
}  // namespace milserve::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace milserve {

HWY_EXPORT(ScaleRows);
HWY_EXPORT(SumColumns);

bool ScaleRows(const BagView& raw, const RowScaling& scaling, const MutableRows& out, float* norms,
               float* radii) {
  return HWY_DYNAMIC_DISPATCH(ScaleRows)(raw, scaling, out, norms, radii);
}

void SumColumns(BagView raw, Rows bounds, MutableRows sums) {
  HWY_DYNAMIC_DISPATCH(SumColumns)(raw, bounds, sums);
}

}  // namespace milserve
#endif  // HWY_ONCE
