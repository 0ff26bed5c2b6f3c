#include "core/kernels/distances.h"

#include <type_traits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/distances.cc"
#include "hwy/foreach_target.h"
// Must follow foreach_target.h.
#include "core/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace milserve::HWY_NAMESPACE {
namespace {

constexpr size_t kPointTile = PointSet::kPointTile;

// Calls body(std::integral_constant<size_t, count>) for a count from 1 to Most.
template <size_t Most, typename Body>
HWY_INLINE void WithConstant(size_t count, const Body& body) {
  if constexpr (Most > 1) {
    if (count < Most) return WithConstant<Most - 1>(count, body);
  }
  body(std::integral_constant<size_t, Most>());
}

// How many of the rows that are `left` go into the next tile. A last tile of one or two would have
// too few sums to keep the processor busy.
constexpr size_t NextTile(size_t left) {
  return left <= kRowTile ? left : left <= kRowTile + 2 ? 4 : kRowTile;
}

// Spreads requests for the next rows over the multiplications of the present ones, so
// that memory and arithmetic work at the same time.
class Prefetcher {
 public:
  Prefetcher(absl::string_view upcoming, const void* harmless, size_t steps)
      : at_(upcoming.empty() ? static_cast<const char*>(harmless) : upcoming.data()),
        half_step_(std::min<size_t>(64, upcoming.size() / (2 * steps + 1) + !upcoming.empty())) {}

  HWY_INLINE void Step() {
    __builtin_prefetch(at_, 0, 2);
    __builtin_prefetch(at_ + half_step_, 0, 2);
    at_ += 2 * half_step_;
  }

 private:
  const char* at_;
  size_t half_step_;
};

template <size_t RowCount>
HWY_INLINE void ByPointTile(const float* rows, const float* points, size_t columns, float* out,
                            size_t out_stride, Prefetcher& prefetcher) {
  const size_t stride = Padded(columns);
  Vec sums[RowCount][kPointTile];
  MILSERVE_UNROLL
  for (auto& row : sums) row[0] = row[1] = row[2] = row[3] = Zeros();
  Prefetcher ahead = prefetcher;
  for (size_t i = 0; i < columns; i += kLanes) {
    ahead.Step();
    Vec values[RowCount];
    MILSERVE_UNROLL
    for (size_t r = 0; r < RowCount; ++r) values[r] = Get(rows + r * stride + i);
    MILSERVE_UNROLL
    for (size_t p = 0; p < kPointTile; ++p) {
      const Vec point = Get(points + p * stride + i);
      MILSERVE_UNROLL
      for (size_t r = 0; r < RowCount; ++r) sums[r][p] = hn::MulAdd(values[r], point, sums[r][p]);
    }
  }
  prefetcher = ahead;
  MILSERVE_UNROLL
  for (size_t r = 0; r < RowCount; ++r) {
    PutSums(sums[r][0], sums[r][1], sums[r][2], sums[r][3], out + r * out_stride);
  }
}

void ProductsByPoint(const Rows& rows, const PointSet& points, const MutableRows& out,
                     absl::string_view upcoming) {
  constexpr size_t kTile = kManyRegisters ? kRowTile : kRowTile / 2;
  const size_t stride = rows.stride();
  const size_t size = RoundUp(points.size(), kPointTile);
  const size_t tiles = (rows.rows + kTile - 1) / kTile * (size / kPointTile);
  Prefetcher prefetcher(upcoming, rows.data, tiles * (RoundUp(rows.columns, kLanes) / kLanes));
  for (size_t row = 0; row < rows.rows; row += kTile) {
    WithConstant<kTile>(rows.rows - row, [&](auto count) HWY_ATTR {
      for (size_t r = 0; r < count; ++r) {
        for (size_t k = out.stride() - kPadding; k < out.stride(); k += kLanes) {
          Put(Zeros(), out.Row(row + r) + k);
        }
      }
      for (size_t k = 0; k < size; k += kPointTile) {
        ByPointTile<count>(rows.Row(row), points.values() + k * stride, rows.columns,
                           out.Row(row) + k, out.stride(), prefetcher);
      }
    });
  }
}

template <size_t RowCount, size_t Vectors>
HWY_INLINE void ByFeatureTile(Rows rows, const float* panel, float* out, size_t out_stride,
                              Prefetcher& prefetcher) {
  Vec sums[RowCount][Vectors];
  MILSERVE_UNROLL
  for (auto& row : sums) {
    MILSERVE_UNROLL
    for (Vec& sum : row) sum = Zeros();
  }
  const size_t stride = rows.stride();
  Prefetcher ahead = prefetcher;
  for (size_t i = 0; i < rows.columns; ++i, panel += kPadding) {
    if (i % 4 == 0) ahead.Step();
    Vec features[Vectors];
    MILSERVE_UNROLL
    for (size_t v = 0, k = 0; v < Vectors; ++v, k += kLanes) {
      features[v] = Get(panel + PointSet::PanelOffset(k, rows.columns));
    }
    MILSERVE_UNROLL
    for (size_t r = 0; r < RowCount; ++r) {
      const Vec value = Splat(rows.data[r * stride + i]);
      MILSERVE_UNROLL
      for (size_t v = 0; v < Vectors; ++v) sums[r][v] = hn::MulAdd(value, features[v], sums[r][v]);
    }
  }
  prefetcher = ahead;
  MILSERVE_UNROLL
  for (size_t r = 0; r < RowCount; ++r) {
    MILSERVE_UNROLL
    for (size_t v = 0; v < Vectors; ++v) Put(sums[r][v], out + r * out_stride + v * kLanes);
  }
}

void ProductsByFeature(const Rows& rows, const PointSet& points, const MutableRows& out,
                       absl::string_view upcoming) {
  constexpr size_t kVectors = kManyRegisters ? 4 : 2;
  constexpr size_t kStep = kVectors * kLanes;
  // A panel serves so many rows before it leaves the cache.
  constexpr size_t kBlock = 8 * kRowTile;
  const size_t size = out.stride();
  const size_t tiles = (rows.rows + kRowTile - 1) / kRowTile * ((size + kStep - 1) / kStep);
  Prefetcher prefetcher(upcoming, rows.data, tiles * ((rows.columns + 3) / 4));
  for (size_t first = 0; first < rows.rows; first += kBlock) {
    const size_t end = std::min(first + kBlock, rows.rows);
    for (size_t k = 0; k < size; k += kStep) {
      const float* const panel = points.values() + PointSet::PanelOffset(k, rows.columns);
      for (size_t row = first, taken = 0; row < end; row += taken) {
        taken = NextTile(end - row);
        WithConstant<kRowTile>(taken, [&](auto count) HWY_ATTR {
          WithConstant<kVectors>((size - k) / kLanes, [&](auto vectors) HWY_ATTR {
            ByFeatureTile<decltype(count)::value, vectors>(rows.Slice(row, count), panel,
                                                           out.Row(row) + k, size, prefetcher);
          });
        });
      }
    }
  }
}

void Products(const Rows& rows, const PointSet& points, const MutableRows& out,
              absl::string_view upcoming) {
  (points.layout() == PointSet::Layout::kByPoint ? ProductsByPoint : ProductsByFeature)(
      rows, points, out, upcoming);
}

void SquaredDistances(const Rows& rows, const float* norms, const PointSet& points,
                      const MutableRows& out, absl::string_view upcoming) {
  HWY_NAMESPACE::Products(rows, points, out, upcoming);
  const float* const point_norms = points.norms();
  for (size_t row = 0; row < rows.rows; ++row) {
    const Vec norm = Splat(norms[row]);
    float* const values = out.Row(row);
    for (size_t k = 0; k < out.columns; k += kLanes) {
      const Vec both = hn::Add(norm, Get(point_norms + k));
      Put(hn::Max(hn::MulAdd(Get(values + k), Splat(-2), both), Zeros()), values + k);
    }
  }
}

// out[row] = the dot product of the row and other(row).
template <typename Other>
HWY_INLINE void RowDots(Rows rows, const Other& other, float* out) {
  constexpr size_t kRowsAhead = 12;
  for (size_t row = 0; row < rows.rows; row += 4) {
    const bool more = row + kRowsAhead + 4 <= rows.rows;
    const float* const later = rows.Row(more ? row + kRowsAhead : row);
    const float* from[4];
    Vec sums[4];
    MILSERVE_UNROLL
    for (size_t r = 0; r < 4; ++r) {
      from[r] = rows.Row(std::min(row + r, rows.rows - 1));
      sums[r] = Zeros();
    }
    for (size_t i = 0; i < rows.columns; i += kLanes) {
      for (size_t k = 0; more && k < 4 * kLanes; k += kPadding)
        __builtin_prefetch(later + 4 * i + k, 0, 2);
      MILSERVE_UNROLL
      for (size_t r = 0; r < 4; ++r) {
        sums[r] = hn::MulAdd(Get(from[r] + i), Get(other(from[r]) + i), sums[r]);
      }
    }
    if (row + 4 <= rows.rows) {
      PutSums(sums[0], sums[1], sums[2], sums[3], out + row);
    } else {
      float last[4];
      PutSums(sums[0], sums[1], sums[2], sums[3], last);
      std::copy_n(last, rows.rows - row, out + row);
    }
  }
}

void SquaredNorms(Rows rows, float* norms) {
  RowDots(rows, [](const float* row) { return row; }, norms);
}

void SquaredDistancesToPoint(Rows rows, const float* norms, const float* point, float* out) {
  float point_norm = 0;
  HWY_NAMESPACE::SquaredNorms({point, 1, rows.columns}, &point_norm);
  RowDots(rows, [point](const float* /*row*/) { return point; }, out);
  size_t row = 0;
  for (; row + kLanes <= rows.rows; row += kLanes) {
    const Vec both = hn::Add(Get(norms + row), Splat(point_norm));
    Put(hn::Max(hn::MulAdd(Get(out + row), Splat(-2), both), Zeros()), out + row);
  }
  for (; row < rows.rows; ++row) out[row] = std::max(norms[row] + point_norm - 2 * out[row], 0.0F);
}

// Adds to `Sums` sums, over `Vectors` vectors of features. weight(i, k) is the weight of
// chosen[i] in sum k.
template <size_t Sums, size_t Vectors, typename Weight>
HWY_INLINE void WeightedTile(const float* rows, size_t stride, std::span<const uint32_t> chosen,
                             const Weight& weight, float* out, Prefetcher& prefetcher) {
  Vec sums[Sums][Vectors];
  MILSERVE_UNROLL
  for (size_t k = 0; k < Sums; ++k) {
    MILSERVE_UNROLL
    for (size_t v = 0; v < Vectors; ++v) sums[k][v] = Get(out + k * stride + v * kLanes);
  }
  Prefetcher ahead = prefetcher;
  for (size_t i = 0; i < chosen.size(); ++i) {
    if (i % 2 == 0) ahead.Step();
    const float* const row = rows + chosen[i] * stride;
    Vec values[Vectors];
    MILSERVE_UNROLL
    for (size_t v = 0; v < Vectors; ++v) values[v] = Get(row + v * kLanes);
    MILSERVE_UNROLL
    for (size_t k = 0; k < Sums; ++k) {
      const Vec factor = Splat(weight(i, k));
      MILSERVE_UNROLL
      for (size_t v = 0; v < Vectors; ++v) sums[k][v] = hn::MulAdd(factor, values[v], sums[k][v]);
    }
  }
  prefetcher = ahead;
  MILSERVE_UNROLL
  for (size_t k = 0; k < Sums; ++k) {
    MILSERVE_UNROLL
    for (size_t v = 0; v < Vectors; ++v) Put(sums[k][v], out + k * stride + v * kLanes);
  }
}

void AddWeightedRows(Rows rows, Rows weights, std::span<const uint32_t> chosen, MutableRows sums,
                     absl::string_view upcoming) {
  constexpr size_t kVectors = kManyRegisters ? 4 : 2;
  // Few enough rows that a strip of them stays in the first-level cache.
  constexpr size_t kBatch = 64;
  const size_t vectors = (rows.columns + kLanes - 1) / kLanes;
  const size_t weight_stride = weights.stride();
  const size_t tiles =
      (vectors + kVectors - 1) / kVectors * ((weights.columns + kRowTile - 1) / kRowTile);
  Prefetcher prefetcher(upcoming, rows.data, tiles * ((chosen.size() + 1) / 2));
  for (size_t first = 0; first < chosen.size(); first += kBatch) {
    const auto batch = chosen.subspan(first, std::min(kBatch, chosen.size() - first));
    for (size_t v = 0; v < vectors; v += kVectors) {
      for (size_t k = 0, taken = 0; k < weights.columns; k += taken) {
        taken = NextTile(weights.columns - k);
        const float* const column = weights.data + k;
        WithConstant<kRowTile>(taken, [&](auto count) HWY_ATTR {
          WithConstant<kVectors>(vectors - v, [&](auto width) HWY_ATTR {
            WeightedTile<decltype(count)::value, width>(
                rows.data + v * kLanes, rows.stride(), batch,
                [=](size_t i, size_t j) { return column[batch[i] * weight_stride + j]; },
                sums.Row(k) + v * kLanes, prefetcher);
          });
        });
      }
    }
  }
}

void AddScaledRows(Rows rows, std::span<const uint32_t> chosen, const float* weights, float* sum) {
  constexpr size_t kVectors = 6;
  const size_t vectors = (rows.columns + kLanes - 1) / kLanes;
  Prefetcher idle({}, rows.data, 0);
  for (size_t v = 0; v < vectors; v += kVectors) {
    WithConstant<kVectors>(vectors - v, [&](auto count) HWY_ATTR {
      WeightedTile<1, count>(
          rows.data + v * kLanes, rows.stride(), chosen,
          [=](size_t i, size_t /*sum*/) { return weights[i]; }, sum + v * kLanes, idle);
    });
  }
}

void RowMinima(Rows table, float* least, uint32_t* columns) {
  const size_t last = (table.columns - 1) / kLanes * kLanes;
  const auto in_last = hn::FirstN(kTag, table.columns - last);
  for (size_t row = 0; row < table.rows; ++row) {
    const float* const values = table.Row(row);
    Vec lowest = hn::IfThenElse(in_last, Get(values + last), hn::Inf(kTag));
    Vec where = Splat(last);
    for (size_t k = last; k > 0;) {
      k -= kLanes;
      const Vec next = Get(values + k);
      where = hn::IfThenElse(hn::Le(next, lowest), Splat(k), where);
      lowest = hn::Min(lowest, next);
    }
    const Vec overall = hn::MinOfLanes(kTag, lowest);
    where = hn::IfThenElse(hn::Eq(lowest, overall), hn::Add(where, hn::Iota(kTag, 0)),
                           Splat(table.columns - 1));
    least[row] = hn::GetLane(overall);
    columns[row] = static_cast<uint32_t>(hn::GetLane(hn::MinOfLanes(kTag, where)));
  }
}

}  // namespace
}  // namespace milserve::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace milserve {

HWY_EXPORT(SquaredNorms);
HWY_EXPORT(Products);
HWY_EXPORT(SquaredDistances);
HWY_EXPORT(SquaredDistancesToPoint);
HWY_EXPORT(AddWeightedRows);
HWY_EXPORT(AddScaledRows);
HWY_EXPORT(RowMinima);

void SquaredNorms(Rows rows, float* norms) { HWY_DYNAMIC_DISPATCH(SquaredNorms)(rows, norms); }

void Products(const Rows& rows, const PointSet& points, const MutableRows& out,
              absl::string_view upcoming) {
  HWY_DYNAMIC_DISPATCH(Products)(rows, points, out, upcoming);
}

void SquaredDistances(const Rows& rows, const float* norms, const PointSet& points,
                      const MutableRows& out, absl::string_view upcoming) {
  HWY_DYNAMIC_DISPATCH(SquaredDistances)(rows, norms, points, out, upcoming);
}

void SquaredDistancesToPoint(Rows rows, const float* norms, const float* point, float* out) {
  HWY_DYNAMIC_DISPATCH(SquaredDistancesToPoint)(rows, norms, point, out);
}

void AddWeightedRows(Rows rows, Rows weights, std::span<const uint32_t> chosen, MutableRows sums,
                     absl::string_view upcoming) {
  HWY_DYNAMIC_DISPATCH(AddWeightedRows)(rows, weights, chosen, sums, upcoming);
}

void AddScaledRows(Rows rows, std::span<const uint32_t> chosen, const float* weights, float* sum) {
  HWY_DYNAMIC_DISPATCH(AddScaledRows)(rows, chosen, weights, sum);
}

void RowMinima(Rows table, float* least, uint32_t* columns) {
  HWY_DYNAMIC_DISPATCH(RowMinima)(table, least, columns);
}

void FindNearest(Rows rows, const float* norms, const PointSet& points, float* least,
                 uint32_t* nearest) {
  constexpr size_t kBlock = 8 * kRowTile;
  thread_local Floats buffer;
  for (size_t first = 0; first < rows.rows; first += kBlock) {
    const Rows block = rows.Slice(first, std::min(kBlock, rows.rows - first));
    const MutableRows table = Reuse(buffer, block.rows, points.size());
    SquaredDistances(block, norms + first, points, table, rows.Bytes(first + kBlock, kBlock));
    RowMinima(table, least + first, nearest + first);
  }
}

}  // namespace milserve
#endif  // HWY_ONCE
