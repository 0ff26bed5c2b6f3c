// Kernels that score a bag from its table of squared distances, [instance][point].
// Arrays with an entry for each point are padded.
#ifndef MILSERVE_CORE_KERNELS_POOLING_H_
#define MILSERVE_CORE_KERNELS_POOLING_H_

#include "core/kernels/matrix.h"

namespace milserve {

// The rows of the table in which PoolRows keeps, for each point:
enum PoolRow : size_t {
  // the least squared distance;
  kNearest,
  // how many instances have it;
  kTies,
  // the sum of exp(-sharpness * (squared distance - nearest)); unused where sharpness is 0.
  kMass,
  kPoolRows
};

// Pooling one distance takes about as long as this many multiplications of a product.
inline constexpr size_t kPoolingWork = 32;

Matrix EmptyPool(size_t points);

// Adds instances to a pool.
void PoolRows(Rows distances, const float* sharpness, MutableRows pool);

// Merges the second pool into the first.
void MergePools(const float* sharpness, MutableRows pool, Rows other);

// Hands amounts[point] to the instances of a pooled bag: by their share of the mass, or
// among the nearest where sharpness is 0. Adds each instance's total to `out`.
void ShareOut(Rows distances, const float* sharpness, Rows pool, const float* amounts, double* out);

// The rows of the table in which AddRanges keeps, for each feature, the sum over the instances,
// the least and greatest value, and how many instances have those.
enum RangeRow : size_t { kTotal, kLeast, kGreatest, kLeastTies, kGreatestTies, kRangeRows };

Matrix EmptyRanges(size_t features);
// Of at least one row.
void AddRanges(Rows rows, MutableRows ranges);
void MergeRanges(MutableRows ranges, Rows other);
// For each row of a bag with these ranges, adds to `out` the sum over the features of
// amounts[kTotal] times its value, and of amounts[kLeast] and amounts[kGreatest] where it has that
// extreme.
void ShareRanges(Rows rows, Rows ranges, Rows amounts, double* out);

// The next two read `count` columns from `first`. Their arrays start at that column and
// are padded with zeros.

// out[row] += factor * the sum of weights[k] * exp(-rate * squared distance).
void AddGaussians(Rows distances, size_t first, size_t count, float rate, const float* weights,
                  float factor, float* out);
// out[row] += factor * the sum of tanh((beta0[k] + beta1[k] * distance) / 2).
void AddVotes(Rows distances, size_t first, size_t count, const float* beta0, const float* beta1,
              float factor, float* out);

// Replaces each value by max(0, value + biases[k]), and sets out[row] to the sum of those times
// weights[k], which is padded with zeros.
void RectifiedSums(MutableRows units, const float* biases, const float* weights, float* out);

// sums[k] += (values[row][k] - lows[k]) * gains[k], held between 0 and 1, over all rows.
void AddRamps(Rows values, const float* lows, const float* gains, float* sums);

}  // namespace milserve

#endif  // MILSERVE_CORE_KERNELS_POOLING_H_
