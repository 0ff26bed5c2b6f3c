#include "core/learners/attention/network.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/base/numbers.h"
#include "core/base/status.h"
#include "core/kernels/distances.h"
#include "core/kernels/training.h"

namespace milserve::attention {
namespace {

// Larger weights could overflow float32 on their way through the layers.
constexpr double kMaxWeight = 1e4;

void AddToRows(const Matrix& biases, MutableRows table) {
  for (size_t row = 0; row < table.rows; ++row) {
    std::transform(biases.Row(0), biases.Row(0) + table.columns, table.Row(row), table.Row(row),
                   std::plus());
  }
}

// Adds the gradient of a layer with these inputs, given that of its outputs.
void AddLayerGradient(Rows inputs, Rows by_output, Matrix& weights, Matrix& biases) {
  std::vector<uint32_t> all(inputs.rows);
  std::iota(all.begin(), all.end(), 0);
  AddWeightedRows(inputs, by_output, all, weights.mutable_view());
  AddScaledRows(by_output, all, std::vector<float>(all.size(), 1).data(), biases.Row(0));
}

void Drop(MutableRows hidden, float dropout, Random& random) {
  // One draw serves eight units.
  const auto least = static_cast<uint64_t>(std::lround(256 * dropout));
  const float gain = 1 / (1 - dropout);
  for (size_t row = 0; row < hidden.rows; ++row) {
    for (size_t first = 0; first < hidden.columns; first += 8) {
      uint64_t bits = random.Next();
      for (size_t k = first; k < first + 8; ++k, bits >>= 8) {
        hidden.Row(row)[k] *= gain * static_cast<float>((bits & 255) >= least);
      }
    }
  }
}

}  // namespace

Parameters ZeroParameters(size_t features, size_t hidden, size_t gates) {
  return {Matrix(hidden, features),
          Matrix(1, hidden),
          Matrix(2 * gates, hidden),
          Matrix(1, 2 * gates),
          Matrix(1, gates),
          Matrix(1, hidden),
          Matrix(1, 1)};
}

Parameters RandomParameters(size_t features, size_t hidden, size_t gates, Random& random) {
  Parameters parameters = ZeroParameters(features, hidden, gates);
  const size_t inputs[] = {features, features, hidden, hidden, gates, hidden};
  for (size_t part = 0; part < kBias; ++part) {
    Matrix& matrix = parameters[part];
    for (size_t row = 0; row < matrix.rows(); ++row) {
      std::generate_n(matrix.Row(row), matrix.columns(),
                      [&] { return (2 * random.Uniform() - 1) / std::sqrt(inputs[part]); });
    }
  }
  return parameters;
}

void SaveParameters(const Parameters& parameters, v1::AttentionHead& out) {
  const std::array fields = {out.mutable_encoder(), out.mutable_encoder_biases(),
                             out.mutable_gate(),    out.mutable_gate_biases(),
                             out.mutable_attend(),  out.mutable_classify()};
  for (size_t part = 0; part < kBias; ++part)
    Append(parameters[part].ToDense<float>(), fields[part]);
  out.set_bias(*parameters[kBias].Row(0));
}

absl::StatusOr<Parameters> LoadParameters(const v1::AttentionHead& data,
                                          const Preprocessor& preprocessor) {
  const size_t hidden = data.classify_size();
  const size_t gates = data.attend_size();
  const float bias = data.bias();
  const std::span<const float> fields[] = {SpanOf(data.encoder()),
                                           SpanOf(data.encoder_biases()),
                                           SpanOf(data.gate()),
                                           SpanOf(data.gate_biases()),
                                           SpanOf(data.attend()),
                                           SpanOf(data.classify()),
                                           {&bias, 1}};
  const std::pair<size_t, size_t> shapes[] = {{hidden, preprocessor.width()},
                                              {1, hidden},
                                              {2 * gates, hidden},
                                              {1, 2 * gates},
                                              {1, gates},
                                              {1, hidden},
                                              {1, 1}};
  Parameters parameters;
  for (size_t part = 0; part < kParts; ++part) {
    const auto [rows, columns] = shapes[part];
    if (fields[part].empty() || fields[part].size() != rows * columns ||
        !AllWithin(fields[part], kMaxWeight)) {
      return Invalid("an attention member is misshapen, or holds a number that is out of range");
    }
    parameters[part] = Matrix::FromDense(fields[part], columns);
  }
  MILSERVE_ASSIGN_OR_RETURN(parameters[kEncoder], preprocessor.WidenAll(fields[kEncoder], hidden));
  return parameters;
}

Network::Network(Parameters parameters)
    : parameters_(std::move(parameters)),
      encoder_(parameters_[kEncoder].view()),
      gate_(parameters_[kGate].view()) {}

void Network::Forward(Rows rows, Activations& out, float dropout, Random* random) const {
  const MutableRows hidden = Reuse(out.hidden, rows.rows, encoder_.size());
  const MutableRows gates = Reuse(out.gates, rows.rows, gate_.size());
  const size_t half = gates.columns / 2;
  Products(rows, encoder_, hidden);
  AddToRows(parameters_[kEncoderBiases], hidden);
  for (float& unit : std::span(hidden.data, hidden.rows * hidden.stride()))
    unit = std::max(unit, 0.0F);
  if (dropout > 0) Drop(hidden, dropout, *random);
  Products(hidden, gate_, gates);
  AddToRows(parameters_[kGateBiases], gates);
  // tanh(x) = HalfTanh(2 x), and sigmoid(x) = (HalfTanh(x) + 1) / 2.
  for (size_t row = 0; row < rows.rows; ++row) {
    for (size_t k = 0; k < half; ++k) gates.Row(row)[k] *= 2;
  }
  HalfTanhs(gates.data, gates.rows * gates.stride());
  out.logits.resize(rows.rows);
  out.values.resize(rows.rows);
  for (size_t row = 0; row < rows.rows; ++row) {
    float* const own = gates.Row(row);
    for (size_t k = half; k < 2 * half; ++k) own[k] = (own[k] + 1) / 2;
    float logit = 0;
    for (size_t k = 0; k < half; ++k)
      logit += parameters_[kAttend].Row(0)[k] * own[k] * own[half + k];
    out.logits[row] = logit;
    out.values[row] = std::transform_reduce(hidden.Row(row), hidden.Row(row) + hidden.columns,
                                            parameters_[kClassify].Row(0), 0.0F);
  }
}

void Network::Backward(Rows rows, Activations& pass, std::span<const float> by_logit,
                       std::span<const float> by_value, float dropout, Parameters& gradient) const {
  const MutableRows hidden = Reuse(pass.hidden, rows.rows, encoder_.size());
  const MutableRows gates = Reuse(pass.gates, rows.rows, gate_.size());
  const size_t half = gates.columns / 2;
  const float* const attend = parameters_[kAttend].Row(0);
  const float* const classify = parameters_[kClassify].Row(0);
  for (size_t row = 0; row < rows.rows; ++row) {
    float* const own = gates.Row(row);
    for (size_t k = 0; k < half; ++k) {
      const float tanh = own[k];
      const float open = own[half + k];
      gradient[kAttend].Row(0)[k] += by_logit[row] * tanh * open;
      own[k] = by_logit[row] * attend[k] * open * (1 - tanh * tanh);
      own[half + k] = by_logit[row] * attend[k] * tanh * open * (1 - open);
    }
  }
  AddLayerGradient(hidden, gates, gradient[kGate], gradient[kGateBiases]);
  Matrix by_hidden(rows.rows, hidden.columns);
  Products(gates, PointSet(parameters_[kGate].Transposed().view()), by_hidden.mutable_view());
  const float gain = 1 / (1 - dropout);
  for (size_t row = 0; row < rows.rows; ++row) {
    const float* const units = hidden.Row(row);
    float* const own = by_hidden.Row(row);
    for (size_t k = 0; k < hidden.columns; ++k) {
      gradient[kClassify].Row(0)[k] += by_value[row] * units[k];
      own[k] = (own[k] + by_value[row] * classify[k]) * gain * static_cast<float>(units[k] > 0);
    }
  }
  AddLayerGradient(rows, by_hidden.view(), gradient[kEncoder], gradient[kEncoderBiases]);
}

}  // namespace milserve::attention
