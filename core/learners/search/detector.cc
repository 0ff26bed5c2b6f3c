#include "core/learners/search/detector.h"

#include <cmath>
#include <numeric>

#include "core/base/logistic.h"
#include "core/base/numbers.h"
#include "core/base/status.h"
#include "core/kernels/distances.h"
#include "core/kernels/pooling.h"
#include "core/learners/adam.h"

namespace milserve::search {
namespace {

// Of a batch.
constexpr size_t kWitnesses = 16;
constexpr size_t kLookAlikes = 32;
constexpr size_t kBatchRows = 126;

Detector::Parameters ZeroParameters(size_t features) {
  return {Matrix(Detector::kUnits, features), Matrix(1, Detector::kUnits),
          Matrix(1, Detector::kUnits), Matrix(1, 1)};
}

void DrawBatch(const Detector::Examples& examples, Rows noise, Random& random, Matrix& batch) {
  const size_t first_noise = random.Below(noise.rows - kBatchRows);
  // All are drawn first, so that their waits for memory overlap.
  const float* drawn[kBatchRows];
  for (size_t row = 0; row < kBatchRows; ++row) {
    const std::vector<uint32_t>& list = row < kWitnesses                 ? examples.witnesses
                                        : row < kWitnesses + kLookAlikes ? examples.look_alikes
                                                                         : examples.ordinary;
    const Rows& from = row < kWitnesses + kLookAlikes ? examples.rows : examples.sample;
    drawn[row] = from.Row(list[random.Below(list.size())]);
  }
  for (size_t row = 0; row < kBatchRows; ++row) {
    const float* const later = drawn[std::min(row + 6, kBatchRows - 1)];
    for (size_t i = 0; i < batch.columns(); i += kPadding) __builtin_prefetch(later + i);
    std::transform(drawn[row], drawn[row] + batch.columns(), noise.Row(first_noise + row),
                   batch.Row(row), std::plus());
  }
}

}  // namespace

Detector::Detector(Parameters parameters)
    : parameters_(std::move(parameters)), weights_(parameters_[kWeights].view()) {}

absl::StatusOr<Detector> Detector::Train(const Examples& examples, Rows noise, size_t steps,
                                         Random random, Progress progress) {
  constexpr double kRate = 6e-3;
  constexpr double kDoubt = 0.5;
  const size_t features = examples.rows.columns;
  Parameters gradient = ZeroParameters(features);
  Parameters parameters = gradient;
  for (const Part part : {kWeights, kBiases, kOutputs}) {
    const double reach = 1 / std::sqrt(part == kOutputs ? kUnits : features);
    for (size_t row = 0; row < parameters[part].rows(); ++row) {
      std::generate_n(parameters[part].Row(row), parameters[part].columns(),
                      [&] { return reach * (2 * random.Uniform() - 1); });
    }
  }
  Detector detector(std::move(parameters));
  Adam adam(gradient, 0.99F);
  Matrix batch(kBatchRows, features);
  for (size_t step = 0; step < steps; ++step) {
    MILSERVE_RETURN_IF_ERROR(progress.Check());
    DrawBatch(examples, noise, random, batch);
    // At first every witness scores low.
    detector.Evaluate(batch.view(), kWitnesses, step > steps / 8 ? kDoubt : 0, gradient);
    adam.Step(gradient, 1, kRate * std::min(1.0, 2.0 * (steps - step) / steps),
              detector.parameters_);
    detector.weights_ = PointSet(detector.parameters_[kWeights].view());
  }
  return detector;
}

absl::StatusOr<Detector> Detector::Load(const v1::DetectorData& data,
                                        const Preprocessor& preprocessor) {
  // Larger weights could overflow float32.
  constexpr double kMaxWeight = 1e4;
  const size_t units = data.outputs_size();
  MILSERVE_ASSIGN_OR_RETURN(Matrix weights, preprocessor.WidenAll(SpanOf(data.weights()), 1024));
  if (weights.rows() != units || SpanOf(data.biases()).size() != units ||
      !AllWithin(data.weights(), kMaxWeight) || !AllWithin(data.biases(), kMaxWeight) ||
      !AllWithin(data.outputs(), kMaxWeight)) {
    return Invalid("a detector is misshapen, or holds a number that is out of range");
  }
  return Detector({std::move(weights), Matrix::FromDense(SpanOf(data.biases()), units),
                   Matrix::FromDense(SpanOf(data.outputs()), units), Matrix(1, 1)});
}

void Detector::Save(v1::DetectorData& out) const {
  Append(parameters_[kWeights].ToDense<float>(), out.mutable_weights());
  Append(parameters_[kBiases].ToDense<float>(), out.mutable_biases());
  Append(parameters_[kOutputs].ToDense<float>(), out.mutable_outputs());
}

MutableRows Detector::Forward(Rows rows, float* out) const {
  thread_local Floats buffer;
  const MutableRows hidden = Reuse(buffer, rows.rows, units());
  Products(rows, weights_, hidden);
  RectifiedSums(hidden, parameters_[kBiases].Row(0), parameters_[kOutputs].Row(0), out);
  return hidden;
}

void Detector::Score(Rows rows, float* out) const { Forward(rows, out); }

double Detector::Evaluate(Rows batch, size_t witnesses, double doubt, Parameters& gradient) const {
  // Most instances are soon scored far too low to pull on anything.
  constexpr float kNegligible = -6;
  std::vector<float> scores(batch.rows);
  const MutableRows hidden = Forward(batch, scores.data());
  std::vector<uint32_t> pulling;
  std::vector<float> slopes;
  double loss = 0;
  for (uint32_t row = 0; row < batch.rows; ++row) {
    const float log_odds = std::clamp(scores[row] + intercept(), -20.0F, 20.0F);
    if (row >= witnesses && log_odds < kNegligible) continue;
    const double chance = Sigmoid(log_odds);
    const double belief = row < witnesses ? std::pow(chance, doubt) : 1;
    const double slope = row < witnesses ? belief * (chance - 1) : chance;
    loss += row >= witnesses ? -std::log1p(-chance)
            : doubt > 0      ? (1 - belief) / doubt
                             : -std::log(chance);
    pulling.push_back(row);
    slopes.push_back(slope / batch.rows);
  }
  for (Matrix& part : gradient) part.Zero();
  *gradient[kIntercept].Row(0) = std::accumulate(slopes.begin(), slopes.end(), 0.0F);
  AddScaledRows(hidden, pulling, slopes.data(), gradient[kOutputs].Row(0));
  const float* const outputs = parameters_[kOutputs].Row(0);
  float* const by_bias = gradient[kBiases].Row(0);
  for (size_t i = 0; i < pulling.size(); ++i) {
    float* const own = hidden.Row(pulling[i]);
    const float slope = slopes[i];
    for (size_t k = 0; k < hidden.columns; ++k) {
      by_bias[k] += own[k] = slope * outputs[k] * static_cast<float>(own[k] > 0);
    }
  }
  AddWeightedRows(batch, hidden, pulling, gradient[kWeights].mutable_view());
  return loss / batch.rows;
}

}  // namespace milserve::search
