// Seeded data and models for tests and benchmarks.
#ifndef MILSERVE_TESTS_CORE_SAMPLES_H_
#define MILSERVE_TESTS_CORE_SAMPLES_H_

#include <stdexcept>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/bags/data_set.h"
#include "core/base/random.h"
#include "core/kernels/matrix.h"
#include "milserve/v1/evaluation.pb.h"
#include "milserve/v1/model.pb.h"

namespace milserve {

// The value, or an exception that fails the test.
template <typename T>
T Must(absl::StatusOr<T> result) {
  if (!result.ok()) throw std::runtime_error(result.status().ToString());
  return *std::move(result);
}

inline bool Says(const absl::Status& status, const char* words) {
  return absl::IsInvalidArgument(status) && status.message().find(words) != absl::string_view::npos;
}

// Roughly standard normal.
std::vector<float> Noise(size_t count, Random& random);
Matrix NoiseMatrix(size_t rows, size_t columns, Random& random);

// Bags of noise. Bag i is of class i % classes, and unless that is 0 its first
// `witnesses` rows are shifted in features of that class's own.
struct SampleBags {
  struct Shape {
    size_t bags = 40;
    size_t rows = 6;
    size_t features = 7;
    size_t classes = 2;
    size_t witnesses = 1;
    float shift = 5;
    uint64_t seed = 0;
  };
  static SampleBags Make(const Shape& shape);

  BagView View(size_t bag) const { return {values[bag], features}; }
  // Valid while this is.
  DataSet Data() const;

  size_t features;
  std::vector<std::vector<float>> values = {};
  std::vector<std::string> labels = {};
  // Empty, or one for each bag.
  std::vector<std::string> groups = {};
  // The outcome of another task, and covariates.
  Study study = {};
  std::vector<std::vector<double>> outcomes = {};
  std::vector<std::vector<std::string>> covariates = {};
};

// Gives the bags another task, whose outcome follows their class, which must be 0 or 1.
SampleBags WithTask(SampleBags sample, v1::Task task);

// From protobuf's text format.
v1::TrainingSettings Settings(const std::string& text);
v1::ModelData TrainOnAll(const SampleBags& bags, const std::string& settings);
// On five folds. `instance_labels` is empty, or has a text of 0 and 1 bytes for each bag.
v1::EvaluationReport CrossValidated(const SampleBags& sample, const std::string& settings,
                                    const std::vector<std::string>& instance_labels = {});

// Two classes, z-scores and one JC2MIL member, all with random numbers.
v1::ModelData RandomModel(size_t features, size_t concepts);

}  // namespace milserve

#endif  // MILSERVE_TESTS_CORE_SAMPLES_H_
