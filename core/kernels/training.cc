#include "core/kernels/training.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/training.cc"
#include "hwy/foreach_target.h"
// Must follow foreach_target.h.
#include "core/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace milserve::HWY_NAMESPACE {
namespace {

HWY_INLINE Vec Least(Rows table, size_t first, size_t end, size_t k) {
  Vec least = Get(table.Row(first) + k);
  for (size_t row = first + 1; row < end; ++row) least = hn::Min(least, Get(table.Row(row) + k));
  return least;
}

void BagDistances(Rows distances, std::span<const uint32_t> starts, MutableRows out) {
  for (size_t bag = 0; bag + 1 < starts.size(); ++bag) {
    for (size_t k = 0; k < distances.columns; k += kLanes) {
      Put(hn::Sqrt(Least(distances, starts[bag], starts[bag + 1], k)), out.Row(bag) + k);
    }
  }
}

void GeneralizedMeans(MutableRows distances, std::span<const uint32_t> starts,
                      const float* log_sizes, float gamma, float power, MutableRows phi) {
  const Vec sharpness = Splat(gamma * power / 2);
  for (size_t bag = 0; bag + 1 < starts.size(); ++bag) {
    for (size_t k = 0; k < distances.columns; k += kLanes) {
      const Vec nearest = Least(distances, starts[bag], starts[bag + 1], k);
      Vec mass = Zeros();
      for (size_t row = starts[bag]; row < starts[bag + 1]; ++row) {
        float* const cell = distances.Row(row) + k;
        const Vec term = Decay(hn::Mul(sharpness, hn::Sub(nearest, Get(cell))));
        Put(term, cell);
        mass = hn::Add(mass, term);
      }
      const Vec inverse = hn::Div(Splat(1), mass);
      for (size_t row = starts[bag]; row < starts[bag + 1]; ++row) {
        float* const cell = distances.Row(row) + k;
        Put(hn::Mul(Get(cell), inverse), cell);
      }
      const Vec log_mean = hn::Sub(hn::Log(kTag, mass), Splat(log_sizes[bag]));
      Put(Decay(hn::MulAdd(log_mean, Splat(1 / power), hn::Mul(nearest, Splat(-gamma / 2)))),
          phi.Row(bag) + k);
    }
  }
}

void SoftMaxima(MutableRows values, std::span<const uint32_t> starts, float sharpness,
                MutableRows out) {
  for (size_t bag = 0; bag + 1 < starts.size(); ++bag) {
    const MutableRows rows = values.Slice(starts[bag], starts[bag + 1] - starts[bag]);
    for (size_t k = 0; k < values.columns; k += kLanes) {
      Vec peak = Get(rows.Row(0) + k);
      for (size_t row = 1; row < rows.rows; ++row) peak = hn::Max(peak, Get(rows.Row(row) + k));
      Vec mass = Zeros();
      for (size_t row = 0; row < rows.rows; ++row) {
        const Vec term = Decay(hn::Mul(Splat(sharpness), hn::Sub(Get(rows.Row(row) + k), peak)));
        Put(term, rows.Row(row) + k);
        mass = hn::Add(mass, term);
      }
      const Vec inverse = hn::Div(Splat(1), mass);
      for (size_t row = 0; row < rows.rows; ++row) {
        Put(hn::Mul(Get(rows.Row(row) + k), inverse), rows.Row(row) + k);
      }
      const Vec log_mean = hn::Log(kTag, hn::Div(mass, Splat(rows.rows)));
      Put(hn::MulAdd(log_mean, Splat(1 / sharpness), peak), out.Row(bag) + k);
    }
  }
}

size_t Pulls(Rows shares, std::span<const uint32_t> starts, const float* residuals,
             const float* weights, Rows phi, float negligible, MutableRows pulls, uint32_t* chosen,
             float* totals) {
  const Vec cut = Splat(negligible);
  size_t count = 0;
  for (size_t bag = 0; bag + 1 < starts.size(); ++bag) {
    const Vec residual = Splat(residuals[bag]);
    for (uint32_t row = starts[bag]; row < starts[bag + 1]; ++row) {
      Vec largest = Zeros();
      for (size_t k = 0; k < shares.columns; k += kLanes) {
        Vec factor = hn::Mul(hn::Mul(residual, Get(weights + k)), Get(phi.Row(bag) + k));
        factor = hn::IfThenElseZero(hn::Gt(hn::Abs(factor), cut), factor);
        Vec pull = hn::Mul(factor, Get(shares.Row(row) + k));
        pull = hn::IfThenElseZero(hn::Gt(hn::Abs(pull), cut), pull);
        Put(pull, pulls.Row(row) + k);
        Put(hn::Add(Get(totals + k), pull), totals + k);
        largest = hn::Max(largest, hn::Abs(pull));
      }
      chosen[count] = row;
      count += !hn::AllTrue(kTag, hn::Eq(largest, Zeros()));
    }
  }
  return count;
}

void FitVotes(Rows distances, const float* signs, const float* weights, size_t steps,
              MutableRows fits) {
  const Vec one = Splat(1);
  const Vec damping = Splat(1e-3F);
  const Vec per_bag = Splat(1.0F / distances.rows);
  for (size_t k = 0; k < distances.columns; k += kLanes) {
    Vec center = Zeros();
    for (size_t bag = 0; bag < distances.rows; ++bag) {
      center = hn::MulAdd(Get(distances.Row(bag) + k), per_bag, center);
    }
    Vec variance = Zeros();
    for (size_t bag = 0; bag < distances.rows; ++bag) {
      const Vec offset = hn::Sub(Get(distances.Row(bag) + k), center);
      variance = hn::MulAdd(hn::Mul(offset, per_bag), offset, variance);
    }
    // The floor keeps a column that varies only by rounding from being fitted.
    const Vec spread = hn::Max(hn::Sqrt(variance), hn::MulAdd(center, Splat(1e-4F), Splat(1e-18F)));
    const Vec inverse = hn::Div(one, spread);
    const auto standardized = [&](size_t bag) HWY_ATTR {
      return hn::Mul(hn::Sub(Get(distances.Row(bag) + k), center), inverse);
    };

    Vec a = Zeros();
    Vec b = Zeros();
    for (size_t step = 0; step < steps; ++step) {
      Vec h00 = damping;
      Vec h01 = Zeros();
      Vec h11 = damping;
      Vec g0 = Zeros();
      Vec g1 = Zeros();
      for (size_t bag = 0; bag < distances.rows; ++bag) {
        const Vec u = standardized(bag);
        const Vec vote = step == 0 ? Zeros() : HalfTanh(hn::MulAdd(b, u, a));
        const Vec slope = hn::Mul(hn::NegMulAdd(vote, vote, one), Splat(0.5F));
        const Vec weighted = hn::Mul(slope, Splat(weights[bag]));
        const Vec curvature = hn::Mul(weighted, slope);
        const Vec pull = hn::Mul(weighted, hn::Sub(Splat(signs[bag]), vote));
        const Vec curvature_u = hn::Mul(curvature, u);
        h00 = hn::Add(h00, curvature);
        h01 = hn::Add(h01, curvature_u);
        h11 = hn::MulAdd(curvature_u, u, h11);
        g0 = hn::Add(g0, pull);
        g1 = hn::MulAdd(pull, u, g1);
      }
      const Vec determinant = hn::Max(hn::NegMulAdd(h01, h01, hn::Mul(h00, h11)), Splat(1e-6F));
      a = hn::Add(a, hn::Div(hn::NegMulAdd(h01, g1, hn::Mul(h11, g0)), determinant));
      b = hn::Add(b, hn::Div(hn::NegMulAdd(h01, g0, hn::Mul(h00, g1)), determinant));
    }

    Vec error = Zeros();
    for (size_t bag = 0; bag < distances.rows; ++bag) {
      const Vec miss = hn::Sub(Splat(signs[bag]), HalfTanh(hn::MulAdd(b, standardized(bag), a)));
      error = hn::MulAdd(hn::Mul(miss, Splat(weights[bag])), miss, error);
    }
    const Vec beta1 = hn::Mul(b, inverse);
    Put(hn::NegMulAdd(beta1, center, a), fits.Row(kBeta0) + k);
    Put(beta1, fits.Row(kBeta1) + k);
    Put(error, fits.Row(kVoteError) + k);
    Put(spread, fits.Row(kDistanceSpread) + k);
  }
}

void Exponentials(float* values, size_t count) {
  for (size_t i = 0; i < count; i += kLanes) Put(Decay(Get(values + i)), values + i);
}

void Roots(float* values, size_t count, float floor) {
  for (size_t i = 0; i < count; i += kLanes) {
    Put(hn::Sqrt(hn::Add(Get(values + i), Splat(floor))), values + i);
  }
}

void HalfTanhs(float* values, size_t count) {
  for (size_t i = 0; i < count; i += kLanes) Put(HalfTanh(Get(values + i)), values + i);
}

}  // namespace
}  // namespace milserve::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace milserve {

HWY_EXPORT(BagDistances);
HWY_EXPORT(GeneralizedMeans);
HWY_EXPORT(SoftMaxima);
HWY_EXPORT(Pulls);
HWY_EXPORT(FitVotes);
HWY_EXPORT(Exponentials);
HWY_EXPORT(Roots);
HWY_EXPORT(HalfTanhs);

void BagDistances(Rows distances, std::span<const uint32_t> starts, MutableRows out) {
  HWY_DYNAMIC_DISPATCH(BagDistances)(distances, starts, out);
}

void GeneralizedMeans(MutableRows distances, std::span<const uint32_t> starts,
                      const float* log_sizes, float gamma, float power, MutableRows phi) {
  HWY_DYNAMIC_DISPATCH(GeneralizedMeans)(distances, starts, log_sizes, gamma, power, phi);
}

void SoftMaxima(MutableRows values, std::span<const uint32_t> starts, float sharpness,
                MutableRows out) {
  HWY_DYNAMIC_DISPATCH(SoftMaxima)(values, starts, sharpness, out);
}

size_t Pulls(Rows shares, std::span<const uint32_t> starts, const float* residuals,
             const float* weights, Rows phi, float negligible, MutableRows pulls, uint32_t* chosen,
             float* totals) {
  return HWY_DYNAMIC_DISPATCH(Pulls)(shares, starts, residuals, weights, phi, negligible, pulls,
                                     chosen, totals);
}

void FitVotes(Rows distances, const float* signs, const float* weights, size_t steps,
              MutableRows fits) {
  HWY_DYNAMIC_DISPATCH(FitVotes)(distances, signs, weights, steps, fits);
}

void Exponentials(float* values, size_t count) {
  HWY_DYNAMIC_DISPATCH(Exponentials)(values, count);
}

void Roots(float* values, size_t count, float floor) {
  HWY_DYNAMIC_DISPATCH(Roots)(values, count, floor);
}

void HalfTanhs(float* values, size_t count) { HWY_DYNAMIC_DISPATCH(HalfTanhs)(values, count); }

}  // namespace milserve
#endif  // HWY_ONCE
