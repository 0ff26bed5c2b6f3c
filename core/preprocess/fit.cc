#include "core/preprocess/fit.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "core/base/statistics.h"
#include "core/base/status.h"
#include "core/preprocess/pca.h"

namespace milserve {
namespace {

v1::Preprocessing FitScaling(const ColumnMoments& moments, const PreprocessPlan& plan) {
  double variance = 0;
  size_t varying = 0;
  for (const double deviation : moments.deviation) {
    variance += deviation * deviation;
    varying += deviation > 0;
  }
  const double common = plan.scaling == v1::SCALING_NONE ? 1 : std::sqrt(variance / varying);
  v1::Preprocessing data;
  for (size_t i = 0; i < moments.mean.size(); ++i) {
    const double deviation = moments.deviation[i];
    const double unit = plan.scaling == v1::SCALING_ZSCORE ? deviation : common;
    data.add_center(moments.mean[i]);
    data.add_scale(deviation > 0 ? std::min(1 / unit, 1e29) : 0);
  }
  // An inner fold may see nothing vary. Its members then learn nothing, but must exist.
  if (varying == 0) data.set_scale(0, 1);
  data.set_clip(plan.clip);
  data.set_normalize(plan.scaling == v1::SCALING_COSINE);
  data.set_scaling(plan.scaling);
  return data;
}

}  // namespace

std::string PreprocessPlan::Describe() const {
  std::string text = absl::AsciiStrToLower(absl::StripPrefix(Scaling_Name(scaling), "SCALING_"));
  if (clip > 0) absl::StrAppend(&text, ", clip ", clip);
  if (components > 0) absl::StrAppend(&text, ", pca ", components);
  return text;
}

absl::StatusOr<Preprocessor> FitPreprocessor(std::span<const BagView> bags,
                                             const ColumnMoments& moments,
                                             const PreprocessPlan& plan, Random random,
                                             Progress progress) {
  constexpr size_t kSampleFloats = 16 << 20;
  constexpr size_t kRowsPerComponent = 128;
  const size_t features = moments.mean.size();
  v1::Preprocessing data = FitScaling(moments, plan);
  MILSERVE_ASSIGN_OR_RETURN(Preprocessor scaler, Preprocessor::Create(data, features, plan.gaps));
  if (plan.components == 0) return scaler;

  const size_t rows = std::min(kSampleFloats / Padded(scaler.width()),
                               kRowsPerComponent * std::max<size_t>(plan.components, 32));
  MILSERVE_ASSIGN_OR_RETURN(Matrix sample, SampleInstances(bags, scaler, rows, random.Fork(0)));
  MILSERVE_ASSIGN_OR_RETURN(const Matrix axes, PrincipalAxes(std::move(sample), plan.components,
                                                             random.Fork(1), progress));
  const std::vector<float> dense = axes.ToDense<float>();
  data.mutable_projection()->Add(dense.begin(), dense.end());
  return Preprocessor::Create(data, features, plan.gaps);
}

absl::StatusOr<double> Likeness(std::span<const BagView> bags, const Preprocessor& one,
                                const Preprocessor& other) {
  constexpr size_t kRows = 256;
  MILSERVE_ASSIGN_OR_RETURN(const Matrix first, SampleInstances(bags, one, kRows, Random(0)));
  MILSERVE_ASSIGN_OR_RETURN(const Matrix second, SampleInstances(bags, other, kRows, Random(0)));
  const std::vector<double> values = first.ToDense<double>();
  return Correlation(values, second.ToDense<double>(), std::vector<uint8_t>(values.size(), 1))
      .value_or(1);
}

absl::StatusOr<Matrix> SampleInstances(std::span<const BagView> bags,
                                       const Preprocessor& preprocessor, size_t count,
                                       Random random) {
  size_t total = 0;
  for (const BagView& bag : bags) total += bag.rows();
  count = std::min(count, total);
  Matrix sample(count, preprocessor.width());
  size_t bag = 0;
  size_t rows_before = 0;
  // One instance from each of `count` equal stretches of the data.
  for (size_t i = 0; i < count; ++i) {
    const size_t first = i * total / count;
    const size_t position = first + random.Below((i + 1) * total / count - first);
    while (position - rows_before >= bags[bag].rows()) rows_before += bags[bag++].rows();
    const auto row = static_cast<uint32_t>(position - rows_before);
    MILSERVE_RETURN_IF_ERROR(
        preprocessor.ApplyAndCompact(bags[bag], {&row, 1}, sample.mutable_view().Slice(i, 1)));
  }
  return sample;
}

}  // namespace milserve
