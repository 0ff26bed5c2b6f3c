#ifndef MILSERVE_CLIENT_READERS_STUDY_ROUNDING_CHECK_H_
#define MILSERVE_CLIENT_READERS_STUDY_ROUNDING_CHECK_H_

#include <cstddef>
#include <span>
#include <vector>

namespace milserve::client {

// Finds the features that float32 blurs: those whose values lie so close together, for their size,
// that rounding makes different ones equal and leaves only a few steps across the lot. It keeps
// each feature's extremes and an evenly spaced sample of the rows.
class RoundingCheck {
 public:
  // `features` is not 0.
  explicit RoundingCheck(size_t features);

  // Whole rows, as exact as the file has them.
  void AddRows(std::span<const double> rows);

  // Positions from 0.
  std::vector<size_t> BlurredFeatures() const;

 private:
  void ThinSample();

  size_t features_;
  std::vector<double> lows_;
  std::vector<double> highs_;
  // Every `stride_`th of the `rows_` so far, row-major.
  std::vector<double> sample_;
  size_t stride_ = 1;
  size_t rows_ = 0;
};

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_READERS_STUDY_ROUNDING_CHECK_H_
