#ifndef MILSERVE_CORE_SELECTION_MIXER_H_
#define MILSERVE_CORE_SELECTION_MIXER_H_

#include <span>
#include <vector>

#include "core/selection/training_split.h"

namespace milserve {

// The shares of candidates with these merits. They add up to 1, and clearly worse ones get 0.
// The bell curve of the weights is `tolerance` standard errors wide.
std::vector<double> SharesOf(std::vector<double> merits, double tolerance);

// The weight that gives some scores a share of a mix: each counts in units of its own spread.
double WeightOf(double share, std::span<const double> scores);

// Each candidate's share of one output, given the merit of each. Those near the best are averaged,
// and any that clearly adds to them joins. Where the folds can tell, costly ones that add little
// are then left out.
std::vector<double> MixOutput(std::span<const Validated> candidates, std::span<const double> merits,
                              const Syllabus& syllabus, size_t output, size_t features);

}  // namespace milserve

#endif  // MILSERVE_CORE_SELECTION_MIXER_H_
