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

template <bool Clip>
HWY_INLINE void ScaleVector(Vec raw, const float* center, const float* scale, Vec clip, float* out,
                            Squares& squares) {
  Vec value = hn::Mul(hn::Sub(raw, Get(center)), Get(scale));
  squares.unclipped = hn::MulAdd(value, value, squares.unclipped);
  if constexpr (Clip) {
    value = hn::Min(hn::Max(value, hn::Neg(clip)), clip);
    squares.clipped = hn::MulAdd(value, value, squares.clipped);
  }
  Put(value, out);
}

template <typename T, bool Clip>
bool ScaleRowsOf(BagView raw, const RowScaling& scaling, MutableRows out, float* norms,
                 float* radii) {
  // Leaves room to add two such squares and a product without overflow.
  constexpr float kLargestSquare = 1e36F;
  const size_t features = raw.features();
  const T* in = static_cast<const T*>(raw.data());
  const T* const end = in + raw.rows() * features;
  const float* const center = scaling.center.data();
  const float* const scale = scaling.scale.data();
  const Vec clip = Splat(scaling.clip);
  bool usable = true;
  for (size_t row = 0; row < raw.rows(); ++row, in += features) {
    float* const to = out.Row(row);
    // Independent sums, so that each addition need not wait for the last.
    Squares squares[4];
    MILSERVE_UNROLL
    for (Squares& part : squares) part.unclipped = part.clipped = Zeros();
    size_t i = 0;
    for (; i + 4 * kLanes <= features; i += 4 * kLanes) {
      MILSERVE_UNROLL
      for (size_t part = 0; part < 4; ++part) {
        const size_t at = i + part * kLanes;
        ScaleVector<Clip>(GetRaw(in + at), center + at, scale + at, clip, to + at, squares[part]);
      }
    }
    for (; i + kLanes <= features; i += kLanes) {
      ScaleVector<Clip>(GetRaw(in + i), center + i, scale + i, clip, to + i, squares[0]);
    }
    if (i < features) {
      ScaleVector<Clip>(GetRawTail(in + i, features - i, end), center + i, scale + i, clip, to + i,
                        squares[1]);
      i += kLanes;
    }
    for (; i < out.stride(); i += kLanes) Put(Zeros(), to + i);

    const auto total = [&](Vec Squares::* which) HWY_ATTR {
      return Sum(hn::Add(hn::Add(squares[0].*which, squares[1].*which),
                         hn::Add(squares[2].*which, squares[3].*which)));
    };
    // Infinity and NaN reach this sum even from a feature whose scale is 0.
    const float unclipped = total(&Squares::unclipped);
    usable &= unclipped <= kLargestSquare;
    norms[row] = radii[row] = Clip ? total(&Squares::clipped) : unclipped;
    if (scaling.squared_length > 0 && radii[row] > 1e-20F) {
      const Vec factor = Splat(std::sqrt(scaling.squared_length / radii[row]));
      for (i = 0; i < features; i += kLanes) Put(hn::Mul(Get(to + i), factor), to + i);
      norms[row] = scaling.squared_length;
    }
  }
  return usable;
}

bool ScaleRows(BagView raw, const RowScaling& scaling, MutableRows out, float* norms,
               float* radii) {
  const bool clip = scaling.clip > 0;
  const auto kernel =
      raw.type() == ElementType::kFloat32
          ? (clip ? ScaleRowsOf<float, true> : ScaleRowsOf<float, false>)
          : (clip ? ScaleRowsOf<hwy::float16_t, true> : ScaleRowsOf<hwy::float16_t, false>);
  return kernel(raw, scaling, out, norms, radii);
}

template <typename T>
void SumColumnsOf(BagView raw, MutableRows sums) {
  const size_t features = raw.features();
  const T* const first = static_cast<const T*>(raw.data());
  const T* const end = first + raw.rows() * features;
  const auto get = [&](const T* row, size_t i) HWY_ATTR {
    return i + kLanes <= features ? GetRaw(row + i) : GetRawTail(row + i, features - i, end);
  };
  float* const sum = sums.Row(kShiftedSum);
  float* const squares = sums.Row(kShiftedSquares);
  float* const lowest = sums.Row(kLowest);
  float* const highest = sums.Row(kHighest);
  for (size_t i = 0; i < features; i += kLanes) {
    Put(Zeros(), sum + i);
    Put(Zeros(), squares + i);
    Put(get(first, i), lowest + i);
    Put(get(first, i), highest + i);
  }
  for (const T* row = first + features; row < end; row += features) {
    for (size_t i = 0; i < features; i += kLanes) {
      const Vec value = get(row, i);
      const Vec shifted = hn::Sub(value, get(first, i));
      Put(hn::Add(Get(sum + i), shifted), sum + i);
      Put(hn::MulAdd(shifted, shifted, Get(squares + i)), squares + i);
      Put(hn::Min(Get(lowest + i), value), lowest + i);
      Put(hn::Max(Get(highest + i), value), highest + i);
    }
  }
}

void SumColumns(BagView raw, MutableRows sums) {
  (raw.type() == ElementType::kFloat32 ? SumColumnsOf<float> : SumColumnsOf<hwy::float16_t>)(raw,
                                                                                             sums);
}

}  // namespace
}  // namespace milserve::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace milserve {

HWY_EXPORT(ScaleRows);
HWY_EXPORT(SumColumns);

bool ScaleRows(BagView raw, const RowScaling& scaling, MutableRows out, float* norms,
               float* radii) {
  return HWY_DYNAMIC_DISPATCH(ScaleRows)(raw, scaling, out, norms, radii);
}

void SumColumns(BagView raw, MutableRows sums) { HWY_DYNAMIC_DISPATCH(SumColumns)(raw, sums); }

}  // namespace milserve
#endif  // HWY_ONCE
