#ifndef MILSERVE_CORE_EVALUATION_INTERVALS_H_
#define MILSERVE_CORE_EVALUATION_INTERVALS_H_

#include <utility>

#include "core/evaluation/measurer.h"

namespace milserve {

// What is known of how far a figure may be off.
struct Doubt {
  // Its variance when the tested groups are resampled.
  double variance;
  // How many independent cases it rests on at most.
  double cases;
  // The same figure over all folds at once.
  double pooled;
};

// The 95% interval of the figure with that field of v1::Figures. Resampling
// alone finds no doubt where a few cases are all right, so each kind has a floor.
std::pair<double, double> IntervalOf(int field, double value, const Doubt& doubt);

// A difference with its 95% interval and p-value by Student's t, if there are two groups or more.
// `variance` is what resampling that many groups gives.
v1::Figure JudgeDifference(double value, double variance, size_t groups);

}  // namespace milserve

#endif  // MILSERVE_CORE_EVALUATION_INTERVALS_H_
