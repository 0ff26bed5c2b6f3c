#ifndef MILSERVE_CORE_NOVELTY_FEATURE_MOMENTS_H_
#define MILSERVE_CORE_NOVELTY_FEATURE_MOMENTS_H_

#include <cstddef>
#include <vector>

#include "core/bags/bag_view.h"

namespace milserve {

// The mean and standard deviation of each feature in one bag. Both are NaN for a feature that has
// no known value.
struct BagProfile {
  std::vector<float> means;
  std::vector<float> deviations;
  // How many rows of equal weight would be as exact.
  double rows = 1;
};

// Needs a row.
BagProfile ProfileOf(BagView bag);

// Makes a BagProfile. It reads all of the first rows and ever fewer of the later ones, each of
// which stands for those around it. So the cost grows with the logarithm of the rows, and it does
// not matter how the bag is cut into pieces.
class FeatureMoments {
 public:
  explicit FeatureMoments(size_t features);

  // The next rows, of that many features.
  void Add(BagView rows);

  // Needs a row.
  BagProfile Profile() const;

 private:
  // Of the values less `shift`, which keeps the squares small.
  struct Sums {
    double shift = 0;
    double known = 0;
    double sum = 0;
    double squares = 0;
  };

  void AddSample(BagView sample, double weight);

  std::vector<Sums> sums_;
  size_t rows_ = 0;
  // The first of the rows that the next sampled one stands for.
  size_t next_ = 0;
  double weights_ = 0;
  double squared_weights_ = 0;
};

}  // namespace milserve

#endif  // MILSERVE_CORE_NOVELTY_FEATURE_MOMENTS_H_
