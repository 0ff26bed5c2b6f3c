#include "core/preprocess/fit.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "core/base/statistics.h"
#include "core/base/status.h"
#include "core/kernels/distances.h"
#include "core/preprocess/pca.h"

namespace milserve {
namespace {

constexpr size_t kSampleFloats = 16 << 20;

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

// A feature that is nearly always the same, such as a pixel in a corner, has huge z-scores that
// would fill the components. So each is scaled down until nearly all its values lie within a few
// units.
absl::Status TameTails(std::span<const BagView> bags, Gaps gaps, Random random,
                       v1::Preprocessing& data) {
  constexpr size_t kRows = 2048;
  constexpr float kWidestRange = 4;
  v1::Preprocessing unclipped = data;
  unclipped.set_clip(0);
  MILSERVE_ASSIGN_OR_RETURN(const Preprocessor scaler,
                            Preprocessor::Create(unclipped, data.scale_size(), gaps));
  const size_t rows = std::min(kRows, kSampleFloats / Padded(scaler.width()));
  MILSERVE_ASSIGN_OR_RETURN(const Matrix sample, SampleInstances(bags, scaler, rows, random));
  std::vector<float> column(sample.rows());
  const auto strays = static_cast<ptrdiff_t>(column.size() / 1000);
  size_t kept = 0;
  for (float& scale : *data.mutable_scale()) {
    if (scale == 0) continue;
    for (size_t row = 0; row < column.size(); ++row) column[row] = sample.Row(row)[kept];
    ++kept;
    std::ranges::nth_element(column, column.begin() + strays);
    const float low = column[strays];
    std::ranges::nth_element(column, column.begin() + strays, std::greater());
    scale /= std::clamp((column[strays] - low) / kWidestRange, 1.0F, 1e3F);
  }
  return absl::OkStatus();
}

// `sample` is scaled, but not yet projected on `axes`.
void EvenOut(const Matrix& sample, const Matrix& axes, v1::Preprocessing& data) {
  Matrix projected(sample.rows(), axes.rows());
  Products(sample.view(), PointSet(axes.view()), projected.mutable_view());
  std::vector<float> whole(sample.rows());
  std::vector<float> kept(sample.rows());
  SquaredNorms(sample.view(), whole.data());
  SquaredNorms(projected.view(), kept.data());
  std::vector<double> column(sample.rows());
  std::vector<double> spreads;
  for (size_t k = 0; k < axes.rows(); ++k) {
    for (size_t row = 0; row < column.size(); ++row) column[row] = projected.Row(row)[k];
    spreads.push_back(DeviationOf(column));
  }
  // What hardly varies is rounding, and must not be magnified.
  const double typical = std::max(MeanOf(spreads), 1e-4);
  for (const double spread : spreads) {
    data.add_component_scales(1 / std::sqrt(typical * std::max(spread, 0.05 * typical)));
  }
  for (size_t row = 0; row < column.size(); ++row) {
    column[row] = std::sqrt(std::max(whole[row] - kept[row], 0.0F));
  }
  data.set_typical_rest(MeanOf(column));
  data.add_component_scales(1 / std::max(DeviationOf(column), 0.1 * typical));
}

}  // namespace

std::string PreprocessPlan::Describe() const {
  std::string text = absl::AsciiStrToLower(absl::StripPrefix(Scaling_Name(scaling), "SCALING_"));
  if (clip > 0) absl::StrAppend(&text, ", clip ", clip);
  if (components > 0) absl::StrAppend(&text, ", pca ", components, evened ? " and the rest" : "");
  return text;
}

absl::StatusOr<Preprocessor> FitPreprocessor(std::span<const BagView> bags,
                                             const ColumnMoments& moments,
                                             const PreprocessPlan& plan, Random random,
                                             Progress progress) {
  constexpr size_t kRowsPerComponent = 128;
  const size_t features = moments.mean.size();
  v1::Preprocessing data = FitScaling(moments, plan);
  if (plan.evened && plan.scaling == v1::SCALING_ZSCORE) {
    MILSERVE_RETURN_IF_ERROR(TameTails(bags, plan.gaps, random.Fork(2), data));
  }
  MILSERVE_ASSIGN_OR_RETURN(Preprocessor scaler, Preprocessor::Create(data, features, plan.gaps));
  if (plan.components == 0) return scaler;

  const size_t rows = std::min(kSampleFloats / Padded(scaler.width()),
                               kRowsPerComponent * std::max<size_t>(plan.components, 32));
  MILSERVE_ASSIGN_OR_RETURN(const Matrix sample,
                            SampleInstances(bags, scaler, rows, random.Fork(0)));
  MILSERVE_ASSIGN_OR_RETURN(const Matrix axes,
                            PrincipalAxes(sample, plan.components, random.Fork(1), progress));
  if (plan.evened) EvenOut(sample, axes, data);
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
