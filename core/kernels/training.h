// Kernels that work on many bags at once, for training. Bag i is the rows from
// starts[i] to starts[i + 1]. Arrays with an entry for each column are padded.
#ifndef MILSERVE_CORE_KERNELS_TRAINING_H_
#define MILSERVE_CORE_KERNELS_TRAINING_H_

#include <cstdint>
#include <span>

#include "core/kernels/matrix.h"

namespace milserve {

// out[bag][k] = the root of the bag's least squared distance to point k.
void BagDistances(Rows distances, std::span<const uint32_t> starts, MutableRows out);

// phi[bag][k] = (sum of p^power / size)^(1 / power), where p = exp(-gamma / 2 * squared
// distance) and log_sizes[bag] = log(size). Replaces each distance by its instance's
// share of that sum.
void GeneralizedMeans(MutableRows distances, std::span<const uint32_t> starts,
                      const float* log_sizes, float gamma, float power, MutableRows phi);

// out[bag][k] = log(mean of exp(sharpness * values[row][k])) / sharpness. Replaces each value by
// its instance's share of that mean.
void SoftMaxima(MutableRows values, std::span<const uint32_t> starts, float sharpness,
                MutableRows out);

// pulls[row][k] = shares[row][k] * residuals[bag] * weights[k] * phi[bag][k], which may be in
// place. Lists in `chosen` the rows with a product above `negligible`, adds only those to
// totals[k], and returns how many there are. `weights` is padded with zeros.
size_t Pulls(Rows shares, std::span<const uint32_t> starts, const float* residuals,
             const float* weights, Rows phi, float negligible, MutableRows pulls, uint32_t* chosen,
             float* totals);

// The rows of the table that FitVotes fills.
enum VoteRow : size_t { kBeta0, kBeta1, kVoteError, kDistanceSpread, kVoteRows };

// For each column of distances[bag][k], fits tanh((beta0 + beta1 * distance) / 2) to
// `signs` by weighted least squares: `steps` damped Gauss-Newton steps from zero.
void FitVotes(Rows distances, const float* signs, const float* weights, size_t steps,
              MutableRows fits);

// In place, on arrays with room for Padded(count) values.
// values = exp(values), for values up to 0.
void Exponentials(float* values, size_t count);
// values = sqrt(values + floor).
void Roots(float* values, size_t count, float floor);
// values = tanh(values / 2).
void HalfTanhs(float* values, size_t count);

}  // namespace milserve

#endif  // MILSERVE_CORE_KERNELS_TRAINING_H_
