#include "core/kernels/pooling.h"

#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/pooling.cc"
#include "hwy/foreach_target.h"
// Must follow foreach_target.h.
#include "core/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace milserve::HWY_NAMESPACE {
namespace {

HWY_INLINE Vec Closeness(Vec sharpness, Vec distance, Vec nearest) {
  return Decay(hn::Mul(sharpness, hn::Sub(nearest, distance)));
}

HWY_INLINE bool AllZero(Vec values) { return hn::AllTrue(kTag, hn::Eq(values, Zeros())); }

// The ties and the mass of a pool, restated for a new least distance.
struct Restated {
  Vec ties;
  Vec mass;
};

HWY_INLINE Restated Restate(Rows pool, size_t k, Vec sharpness, Vec nearest) {
  const Vec before = Get(pool.Row(kNearest) + k);
  return {hn::IfThenElseZero(hn::Eq(before, nearest), Get(pool.Row(kTies) + k)),
          hn::Mul(Get(pool.Row(kMass) + k), Closeness(sharpness, before, nearest))};
}

// Of a vector of columns. Four rows at a time, so that few steps wait for the last.
HWY_INLINE Vec Least(Rows distances, size_t k) {
  const auto at = [&](size_t row) HWY_ATTR { return Get(distances.Row(row) + k); };
  Vec least = hn::Inf(kTag);
  size_t row = 0;
  for (; row + 4 <= distances.rows; row += 4) {
    least =
        hn::Min(least, hn::Min(hn::Min(at(row), at(row + 1)), hn::Min(at(row + 2), at(row + 3))));
  }
  for (; row < distances.rows; ++row) least = hn::Min(least, at(row));
  return least;
}

void PoolRows(Rows distances, const float* sharpness, MutableRows pool) {
  for (size_t k = 0; k < distances.columns; k += kLanes) {
    const Vec sharp = Get(sharpness + k);
    const bool soft = !AllZero(sharp);
    const Vec least = Least(distances, k);
    const Vec before = Get(pool.Row(kNearest) + k);
    // Deep in a large bag, few rows come nearer.
    if (!soft && hn::AllTrue(kTag, hn::Gt(least, before))) continue;
    const Vec nearest = hn::Min(before, least);
    auto [ties, mass] = Restate(pool, k, sharp, nearest);
    Vec added = Zeros();
    for (size_t row = 0; row < distances.rows; ++row) {
      const Vec distance = Get(distances.Row(row) + k);
      ties = hn::Add(ties, hn::IfThenElseZero(hn::Eq(distance, nearest), Splat(1)));
      if (soft) added = hn::Add(added, Closeness(sharp, distance, nearest));
    }
    Put(nearest, pool.Row(kNearest) + k);
    Put(ties, pool.Row(kTies) + k);
    Put(hn::Add(mass, added), pool.Row(kMass) + k);
  }
}

void MergePools(const float* sharpness, MutableRows pool, Rows other) {
  for (size_t k = 0; k < pool.columns; k += kLanes) {
    const Vec nearest = hn::Min(Get(pool.Row(kNearest) + k), Get(other.Row(kNearest) + k));
    const Restated ours = Restate(pool, k, Get(sharpness + k), nearest);
    const Restated theirs = Restate(other, k, Get(sharpness + k), nearest);
    Put(nearest, pool.Row(kNearest) + k);
    Put(hn::Add(ours.ties, theirs.ties), pool.Row(kTies) + k);
    Put(hn::Add(ours.mass, theirs.mass), pool.Row(kMass) + k);
  }
}

void ShareOut(Rows distances, const float* sharpness, Rows pool, const float* amounts,
              double* out) {
  for (size_t k = 0; k < distances.columns; k += kLanes) {
    const Vec amount = Get(amounts + k);
    if (AllZero(amount)) continue;
    const Vec sharp = Get(sharpness + k);
    const auto hard = hn::Eq(sharp, Zeros());
    const Vec nearest = Get(pool.Row(kNearest) + k);
    const Vec total = hn::IfThenElse(hard, Get(pool.Row(kTies) + k), Get(pool.Row(kMass) + k));
    const Vec unit = hn::Div(amount, hn::Max(total, Splat(1)));
    for (size_t row = 0; row < distances.rows; ++row) {
      const Vec distance = Get(distances.Row(row) + k);
      const Vec tie = hn::IfThenElseZero(hn::Eq(distance, nearest), Splat(1));
      const Vec share = hn::IfThenElse(hard, tie, Closeness(sharp, distance, nearest));
      out[row] += Sum(hn::IfThenZeroElse(hn::Eq(amount, Zeros()), hn::Mul(share, unit)));
    }
  }
}

// The extremes of a vector of features, with how many instances have them.
struct Extremes {
  static HWY_INLINE Extremes Of(Rows ranges, size_t k) {
    return {Get(ranges.Row(kLeast) + k), Get(ranges.Row(kGreatest) + k),
            Get(ranges.Row(kLeastTies) + k), Get(ranges.Row(kGreatestTies) + k)};
  }

  HWY_INLINE void Merge(const Extremes& other) {
    least_ties = hn::Add(hn::IfThenElseZero(hn::Le(least, other.least), least_ties),
                         hn::IfThenElseZero(hn::Le(other.least, least), other.least_ties));
    greatest_ties =
        hn::Add(hn::IfThenElseZero(hn::Ge(greatest, other.greatest), greatest_ties),
                hn::IfThenElseZero(hn::Ge(other.greatest, greatest), other.greatest_ties));
    least = hn::Min(least, other.least);
    greatest = hn::Max(greatest, other.greatest);
  }

  // Also adds `sum` to the features' totals.
  HWY_INLINE void Save(Vec sum, MutableRows ranges, size_t k) const {
    Put(hn::Add(Get(ranges.Row(kTotal) + k), sum), ranges.Row(kTotal) + k);
    Put(least, ranges.Row(kLeast) + k);
    Put(greatest, ranges.Row(kGreatest) + k);
    Put(least_ties, ranges.Row(kLeastTies) + k);
    Put(greatest_ties, ranges.Row(kGreatestTies) + k);
  }

  Vec least;
  Vec greatest;
  Vec least_ties;
  Vec greatest_ties;
};

void AddRanges(Rows rows, MutableRows ranges) {
  for (size_t k = 0; k < rows.columns; k += kLanes) {
    Vec sum = Get(rows.Row(0) + k);
    Extremes own{sum, sum, Zeros(), Zeros()};
    for (size_t row = 1; row < rows.rows; ++row) {
      const Vec value = Get(rows.Row(row) + k);
      sum = hn::Add(sum, value);
      own.least = hn::Min(own.least, value);
      own.greatest = hn::Max(own.greatest, value);
    }
    Extremes extremes = Extremes::Of(ranges, k);
    // Deep in a large bag, few rows reach an extreme.
    if (hn::AllFalse(kTag, hn::Or(hn::Le(own.least, extremes.least),
                                  hn::Ge(own.greatest, extremes.greatest)))) {
      Put(hn::Add(Get(ranges.Row(kTotal) + k), sum), ranges.Row(kTotal) + k);
      continue;
    }
    for (size_t row = 0; row < rows.rows; ++row) {
      const Vec value = Get(rows.Row(row) + k);
      const auto tie = [&](Vec end)
                           HWY_ATTR { return hn::IfThenElseZero(hn::Eq(value, end), Splat(1)); };
      own.least_ties = hn::Add(own.least_ties, tie(own.least));
      own.greatest_ties = hn::Add(own.greatest_ties, tie(own.greatest));
    }
    extremes.Merge(own);
    extremes.Save(sum, ranges, k);
  }
}

void MergeRanges(MutableRows ranges, Rows other) {
  for (size_t k = 0; k < ranges.columns; k += kLanes) {
    Extremes extremes = Extremes::Of(ranges, k);
    extremes.Merge(Extremes::Of(other, k));
    extremes.Save(Get(other.Row(kTotal) + k), ranges, k);
  }
}

void ShareRanges(Rows rows, Rows ranges, Rows amounts, double* out) {
  for (size_t row = 0; row < rows.rows; ++row) {
    Vec sum = Zeros();
    for (size_t k = 0; k < rows.columns; k += kLanes) {
      const Vec value = Get(rows.Row(row) + k);
      sum = hn::MulAdd(value, Get(amounts.Row(kTotal) + k), sum);
      for (const size_t end : {kLeast, kGreatest}) {
        const auto reached = hn::Eq(value, Get(ranges.Row(end) + k));
        sum = hn::Add(sum, hn::IfThenElseZero(reached, Get(amounts.Row(end) + k)));
      }
    }
    out[row] += Sum(sum);
  }
}

void AddGaussians(Rows distances, size_t first, size_t count, float rate, const float* weights,
                  float factor, float* out) {
  for (size_t row = 0; row < distances.rows; ++row) {
    const float* const values = distances.Row(row) + first;
    Vec sum = Zeros();
    for (size_t k = 0; k < count; k += kLanes) {
      const Vec distance =
          hn::IfThenElseZero(hn::FirstN(kTag, std::min(kLanes, count - k)), Get(values + k));
      sum = hn::MulAdd(Decay(hn::Mul(distance, Splat(-rate))), Get(weights + k), sum);
    }
    out[row] += factor * Sum(sum);
  }
}

void AddVotes(Rows distances, size_t first, size_t count, const float* beta0, const float* beta1,
              float factor, float* out) {
  for (size_t row = 0; row < distances.rows; ++row) {
    const float* const values = distances.Row(row) + first;
    Vec sum = Zeros();
    for (size_t k = 0; k < count; k += kLanes) {
      const Vec distance =
          hn::IfThenElseZero(hn::FirstN(kTag, std::min(kLanes, count - k)), Get(values + k));
      sum = hn::Add(sum, HalfTanh(hn::MulAdd(hn::Sqrt(distance), Get(beta1 + k), Get(beta0 + k))));
    }
    out[row] += factor * Sum(sum);
  }
}

void RectifiedSums(MutableRows units, const float* biases, const float* weights, float* out) {
  for (size_t row = 0; row < units.rows; ++row) {
    float* const values = units.Row(row);
    Vec sum = Zeros();
    for (size_t k = 0; k < units.columns; k += kLanes) {
      const Vec unit = hn::Max(hn::Add(Get(values + k), Get(biases + k)), Zeros());
      Put(unit, values + k);
      sum = hn::MulAdd(unit, Get(weights + k), sum);
    }
    out[row] = Sum(sum);
  }
}

void AddRamps(Rows values, const float* lows, const float* gains, float* sums) {
  for (size_t k = 0; k < values.columns; k += kLanes) {
    const Vec low = Get(lows + k);
    const Vec gain = Get(gains + k);
    Vec sum = Zeros();
    for (size_t row = 0; row < values.rows; ++row) {
      const Vec rise = hn::Mul(hn::Sub(Get(values.Row(row) + k), low), gain);
      sum = hn::Add(sum, hn::Min(hn::Max(rise, Zeros()), Splat(1)));
    }
    Put(hn::Add(Get(sums + k), sum), sums + k);
  }
}

}  // namespace
}  // namespace milserve::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace milserve {

HWY_EXPORT(PoolRows);
HWY_EXPORT(MergePools);
HWY_EXPORT(ShareOut);
HWY_EXPORT(AddRanges);
HWY_EXPORT(MergeRanges);
HWY_EXPORT(ShareRanges);
HWY_EXPORT(AddGaussians);
HWY_EXPORT(AddVotes);
HWY_EXPORT(RectifiedSums);
HWY_EXPORT(AddRamps);

Matrix EmptyPool(size_t points) {
  Matrix pool(kPoolRows, points);
  std::fill_n(pool.Row(kNearest), Padded(points), std::numeric_limits<float>::max());
  return pool;
}

void PoolRows(Rows distances, const float* sharpness, MutableRows pool) {
  HWY_DYNAMIC_DISPATCH(PoolRows)(distances, sharpness, pool);
}

void MergePools(const float* sharpness, MutableRows pool, Rows other) {
  HWY_DYNAMIC_DISPATCH(MergePools)(sharpness, pool, other);
}

void ShareOut(Rows distances, const float* sharpness, Rows pool, const float* amounts,
              double* out) {
  HWY_DYNAMIC_DISPATCH(ShareOut)(distances, sharpness, pool, amounts, out);
}

Matrix EmptyRanges(size_t features) {
  Matrix ranges(kRangeRows, features);
  std::fill_n(ranges.Row(kLeast), Padded(features), std::numeric_limits<float>::max());
  std::fill_n(ranges.Row(kGreatest), Padded(features), std::numeric_limits<float>::lowest());
  return ranges;
}

void AddRanges(Rows rows, MutableRows ranges) { HWY_DYNAMIC_DISPATCH(AddRanges)(rows, ranges); }

void MergeRanges(MutableRows ranges, Rows other) {
  HWY_DYNAMIC_DISPATCH(MergeRanges)(ranges, other);
}

void ShareRanges(Rows rows, Rows ranges, Rows amounts, double* out) {
  HWY_DYNAMIC_DISPATCH(ShareRanges)(rows, ranges, amounts, out);
}

void AddGaussians(Rows distances, size_t first, size_t count, float rate, const float* weights,
                  float factor, float* out) {
  HWY_DYNAMIC_DISPATCH(AddGaussians)(distances, first, count, rate, weights, factor, out);
}

void AddVotes(Rows distances, size_t first, size_t count, const float* beta0, const float* beta1,
              float factor, float* out) {
  HWY_DYNAMIC_DISPATCH(AddVotes)(distances, first, count, beta0, beta1, factor, out);
}

void RectifiedSums(MutableRows units, const float* biases, const float* weights, float* out) {
  HWY_DYNAMIC_DISPATCH(RectifiedSums)(units, biases, weights, out);
}

void AddRamps(Rows values, const float* lows, const float* gains, float* sums) {
  HWY_DYNAMIC_DISPATCH(AddRamps)(values, lows, gains, sums);
}

}  // namespace milserve
#endif  // HWY_ONCE
