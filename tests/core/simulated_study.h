// Studies whose truth is known, with a linear model of ten features in place of a learner.
#ifndef MILSERVE_TESTS_CORE_SIMULATED_STUDY_H_
#define MILSERVE_TESTS_CORE_SIMULATED_STUDY_H_

#include <array>
#include <optional>
#include <vector>

#include "core/base/random.h"
#include "core/evaluation/fold_summary.h"
#include "core/outcome/targets.h"

namespace milserve {

struct StudyDesign {
  enum Grouping {
    kOneBagEach,
    // 1 to 12 alike bags with one outcome; those with a high outcome have more.
    kPatients,
    // 2 to 30 bags with outcomes of their own. A site shifts features and outcomes.
    kSites,
  };

  v1::Task task = v1::TASK_CLASSES;
  // 1 for two classes, a measurement or survival; else the number of classes or labels.
  size_t outputs = 1;
  size_t groups = 40;
  Grouping grouping = kOneBagEach;
  // Log-odds, noise deviations or log hazard for one deviation of the feature that matters.
  double signal = 0;
  // Five folds, whose models learn from each other's bags; else one test of a given model.
  bool cross_validated = false;
};

class SimulatedStudy {
 public:
  // Absent if the draw has too few of some outcome for five folds.
  static std::optional<SimulatedStudy> Draw(const StudyDesign& design, Random& random);

  const DataSet& data() const { return data_; }
  const Targets& targets() const { return targets_; }

  // As an evaluation would give them. The baseline sees only the first four features.
  std::vector<v1::SplitResult> Evaluate(Random& random) const;
  // What models from the training bags of one of this study's folds give on all bags of another.
  v1::SplitResult TestOn(const SimulatedStudy& other, Random& random) const;

 private:
  static constexpr size_t kFeatures = 10;
  using Features = std::array<double, kFeatures>;

  SimulatedStudy(const StudyDesign& design, DataSet data, Targets targets,
                 std::vector<Features> features);
  // One direction for each output, from the first `used` features.
  std::vector<Features> Learn(const BagIndexes& bags, size_t used) const;
  v1::SplitResult Test(const SimulatedStudy& teacher, const BagIndexes& train,
                       const BagIndexes& test) const;
  v1::HeldOutPrediction Predict(const std::vector<Features>& model, uint32_t bag) const;

  StudyDesign design_;
  DataSet data_;
  Targets targets_;
  std::vector<Features> features_;
  std::optional<IntegratedBrier> brier_;
};

}  // namespace milserve

#endif  // MILSERVE_TESTS_CORE_SIMULATED_STUDY_H_
