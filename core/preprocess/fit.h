// Learning a Preprocessor from training bags.
#ifndef MILSERVE_CORE_PREPROCESS_FIT_H_
#define MILSERVE_CORE_PREPROCESS_FIT_H_

#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "core/base/progress.h"
#include "core/base/random.h"
#include "core/preprocess/moments.h"
#include "core/preprocess/preprocessor.h"

namespace milserve {

struct PreprocessPlan {
  v1::Scaling scaling = v1::SCALING_ZSCORE;
  // 0 turns either off.
  float clip = 0;
  size_t components = 0;
  Gaps gaps = Gaps::kRefused;
  Outliers outliers = Outliers::kCounted;
  // Evens out the components' spreads by half, so that the first few do not drown a rare kind of
  // instance, and adds the length of what they leave out.
  bool evened = false;

  size_t Width(size_t features) const { return components > 0 ? components + evened : features; }
  bool operator==(const PreprocessPlan&) const = default;
  std::string Describe() const;
};

// `moments` are those of `bags`.
absl::StatusOr<Preprocessor> FitPreprocessor(std::span<const BagView> bags,
                                             const ColumnMoments& moments,
                                             const PreprocessPlan& plan, Random random,
                                             Progress progress = {});

// The correlation between what two preprocessors of one width make of some instances.
absl::StatusOr<double> Likeness(std::span<const BagView> bags, const Preprocessor& one,
                                const Preprocessor& other);

// About `count` instances, drawn evenly from all bags, in compacted form.
absl::StatusOr<Matrix> SampleInstances(std::span<const BagView> bags,
                                       const Preprocessor& preprocessor, size_t count,
                                       Random random);

}  // namespace milserve

#endif  // MILSERVE_CORE_PREPROCESS_FIT_H_
