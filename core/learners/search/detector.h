#ifndef MILSERVE_CORE_LEARNERS_SEARCH_DETECTOR_H_
#define MILSERVE_CORE_LEARNERS_SEARCH_DETECTOR_H_

#include <array>
#include <span>

#include "absl/status/statusor.h"
#include "core/base/progress.h"
#include "core/base/random.h"
#include "core/kernels/point_set.h"
#include "core/preprocess/preprocessor.h"
#include "milserve/v1/model.pb.h"

namespace milserve::search {

// A network of one hidden layer that scores single instances. Immutable.
class Detector {
 public:
  static constexpr size_t kUnits = 64;
  // As in v1::DetectorData, with vectors as matrices of one row. The intercept serves only
  // training.
  enum Part : size_t { kWeights, kBiases, kOutputs, kIntercept, kParts };
  using Parameters = std::array<Matrix, kParts>;

  // What to tell apart. Rows are drawn from each list with equal chances.
  struct Examples {
    // Guessed witnesses, and the best-scored instances of bags without any.
    Rows rows;
    std::vector<uint32_t> witnesses = {};
    std::vector<uint32_t> look_alikes = {};
    // Any instances of those bags.
    Rows sample;
    std::vector<uint32_t> ordinary = {};
  };

  // Unless `steps` is 0, no list may be empty. Rows of `noise`, which has at least kNoiseRows, blur
  // the examples.
  static constexpr size_t kNoiseRows = 512;
  static absl::StatusOr<Detector> Train(const Examples& examples, Rows noise, size_t steps,
                                        Random random, Progress progress);
  // For rows as the preprocessor applies them. InvalidArgument unless the data is well formed.
  static absl::StatusOr<Detector> Load(const v1::DetectorData& data,
                                       const Preprocessor& preprocessor);

  Detector() = default;
  explicit Detector(Parameters parameters);

  size_t units() const { return weights_.size(); }
  float intercept() const { return *parameters_[kIntercept].Row(0); }
  // One score for each row, without the intercept.
  void Score(Rows rows, float* out) const;
  void Save(v1::DetectorData& out) const;

  // The mean loss of a batch whose first `witnesses` rows are taken for such, and its gradient.
  // Some of those are wrong, so one that scores low costs at most 1 / `doubt`; 0 gives the
  // log-loss.
  double Evaluate(Rows batch, size_t witnesses, double doubt, Parameters& gradient) const;

 private:
  MutableRows Forward(Rows rows, float* out) const;

  Parameters parameters_;
  PointSet weights_;
};

}  // namespace milserve::search

#endif  // MILSERVE_CORE_LEARNERS_SEARCH_DETECTOR_H_
