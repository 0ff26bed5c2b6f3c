// Kernels between rows and points of the same width. The result for a row does not
// depend on which rows come with it, down to the last bit, so equal instances tie.
// Those that are called for every few rows take views by reference: copying a view that
// was just written stalls until all earlier stores are done.
#ifndef MILSERVE_CORE_KERNELS_DISTANCES_H_
#define MILSERVE_CORE_KERNELS_DISTANCES_H_

#include <cstdint>
#include <span>

#include "absl/strings/string_view.h"
#include "core/kernels/matrix.h"
#include "core/kernels/point_set.h"

namespace milserve {

// While a kernel multiplies, it draws the bytes of `upcoming` into the cache. A pass over more rows
// than the cache holds is up to three times as fast for it.

// The kernels are fastest on multiples of this many rows.
inline constexpr size_t kRowTile = 6;

void SquaredNorms(Rows rows, float* norms);

// out[row][point] = row . point, with zeros in the padding.
void Products(const Rows& rows, const PointSet& points, const MutableRows& out,
              absl::string_view upcoming = {});

// out[row][point] = |row - point|^2, with finite values in the padding. `norms` holds
// the rows' squared lengths. Accurate only for centred data.
void SquaredDistances(const Rows& rows, const float* norms, const PointSet& points,
                      const MutableRows& out, absl::string_view upcoming = {});

// The same for one padded point. `norms` and `out` have one entry for each row.
void SquaredDistancesToPoint(Rows rows, const float* norms, const float* point, float* out);

// sums[k] += weights[row][k] * rows[row], over the rows listed in `chosen`.
void AddWeightedRows(Rows rows, Rows weights, std::span<const uint32_t> chosen, MutableRows sums,
                     absl::string_view upcoming = {});

// sum += weights[i] * rows[chosen[i]], for one padded sum.
void AddScaledRows(Rows rows, std::span<const uint32_t> chosen, const float* weights, float* sum);

// For each row of `table`, its least value and the first column that holds it.
void RowMinima(Rows table, float* least, uint32_t* columns);

// For each row, its squared distance from the nearest point, and the first point that is so near.
// `least` may be `norms`.
void FindNearest(Rows rows, const float* norms, const PointSet& points, float* least,
                 uint32_t* nearest);

}  // namespace milserve

#endif  // MILSERVE_CORE_KERNELS_DISTANCES_H_
