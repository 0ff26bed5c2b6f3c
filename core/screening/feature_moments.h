#ifndef MILSERVE_CORE_SCREENING_FEATURE_MOMENTS_H_
#define MILSERVE_CORE_SCREENING_FEATURE_MOMENTS_H_

#include <cstddef>
#include <vector>

#include "core/bags/bag_view.h"

namespace milserve {

// The mean and standard deviation of each feature in one bag. It reads all of the first rows and
// ever fewer of the later ones, each of which stands for those around it. So the cost grows with
// the logarithm of the rows, and it does not matter how the bag is cut into pieces.
class FeatureMoments {
 public:
  struct Moments {
    // Both NaN if the feature has no known value.
    double mean;
    double deviation;
  };

  explicit FeatureMoments(size_t features);

  // The next rows, of that many features.
  void Add(BagView rows);

  Moments Get(size_t feature) const;
  // How many rows of equal weight would be as exact. Needs a row.
  double effective_rows() const { return weights_ * weights_ / squared_weights_; }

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

#endif  // MILSERVE_CORE_SCREENING_FEATURE_MOMENTS_H_
