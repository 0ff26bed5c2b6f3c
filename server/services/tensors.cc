#include "server/services/tensors.h"

#include <algorithm>

#include "core/bags/limits.h"
#include "core/base/status.h"

namespace milserve::server {
namespace {

constexpr char kInput[] = "instances";
constexpr std::array<const char*, kOutputs> kOutputNames = {
    "probabilities", "label", "instance_scores", "instance_contributions"};

const char* TypeOf(Output output) { return output == kLabel ? "BYTES" : "FP32"; }

template <typename Values>
absl::string_view BytesOf(const Values& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(*values.data())};
}

std::string Narrowed(const std::vector<double>& values) {
  return std::string(BytesOf(std::vector<float>(values.begin(), values.end())));
}

}  // namespace

absl::StatusOr<std::vector<Output>> RequestedOutputs(const inference::ModelInferRequest& request) {
  if (request.outputs().empty())
    return std::vector{kProbabilities, kLabel, kInstanceScores, kInstanceContributions};
  std::vector<Output> outputs;
  for (const auto& wanted : request.outputs()) {
    const auto output =
        static_cast<Output>(std::ranges::find(kOutputNames, wanted.name()) - kOutputNames.begin());
    if (output == kOutputs || std::ranges::count(outputs, output) > 0) {
      return Invalid("the output '", wanted.name(),
                     "' is unknown or repeated; ask for probabilities, label, instance_scores or "
                     "instance_contributions");
    }
    if (wanted.parameters().count("classification") +
            wanted.parameters().count("shared_memory_region") >
        0) {
      return Invalid("this server has neither the classification nor the shared memory extension");
    }
    outputs.push_back(output);
  }
  return outputs;
}

absl::StatusOr<BagView> ViewInput(const inference::ModelInferRequest& request,
                                  std::vector<float>& narrowed) {
  if (request.inputs_size() != 1 || request.inputs(0).name() != kInput)
    return Invalid("give one input, named '", kInput, "'");
  const auto& tensor = request.inputs(0);
  if (tensor.shape_size() != 2 || tensor.shape(0) < 0 ||
      tensor.shape(0) > static_cast<int64_t>(kMaxBagRows) || tensor.shape(1) < 1 ||
      tensor.shape(1) > static_cast<int64_t>(kMaxFeatures)) {
    return Invalid("the input's shape must be [instances, features]: one request is one bag");
  }
  const std::string& type = tensor.datatype();
  const size_t element_bytes = type == "FP16" ? 2 : type == "FP32" ? 4 : type == "FP64" ? 8 : 0;
  if (element_bytes == 0)
    return Invalid("the input's type is '", type, "'; use FP32, FP16 or FP64");
  if (request.raw_input_contents_size() > (tensor.has_contents() ? 0 : 1)) {
    return Invalid("give the input once, as raw or as typed contents");
  }
  absl::string_view bytes;
  if (type == "FP32") bytes = BytesOf(tensor.contents().fp32_contents());
  if (type == "FP64") bytes = BytesOf(tensor.contents().fp64_contents());
  if (request.raw_input_contents_size() == 1) bytes = request.raw_input_contents(0);
  const size_t rows = tensor.shape(0);
  const size_t features = tensor.shape(1);
  if (bytes.size() != rows * features * element_bytes) {
    return Invalid("the input has ", bytes.size(), " bytes, but its shape and type need ",
                   rows * features * element_bytes);
  }
  if (type != "FP64")
    return BagView(bytes.data(), rows, features,
                   type == "FP16" ? ElementType::kFloat16 : ElementType::kFloat32);
  const auto* wide = reinterpret_cast<const double*>(bytes.data());
  narrowed.assign(wide, wide + rows * features);
  return BagView(narrowed, features);
}

void AddOutput(Output output, const Model& model, const Localization& result,
               inference::ModelInferResponse& response) {
  std::string& raw = *response.add_raw_output_contents();
  if (output == kProbabilities) raw = Narrowed(result.classification.probabilities);
  if (output == kInstanceScores) raw = std::string(BytesOf(result.instance_scores));
  if (output == kInstanceContributions) raw = Narrowed(result.contributions);
  if (output == kLabel) {
    const std::string& label =
        model.signature().classes(static_cast<int>(result.classification.label));
    raw = absl::StrCat(BytesOf(std::array{static_cast<uint32_t>(label.size())}), label);
  }
  auto& tensor = *response.add_outputs();
  tensor.set_name(kOutputNames[output]);
  tensor.set_datatype(TypeOf(output));
  tensor.add_shape(output == kLabel ? 1 : static_cast<int64_t>(raw.size() / sizeof(float)));
}

void DescribeTensors(const Model& model, inference::ModelMetadataResponse& response) {
  auto& input = *response.add_inputs();
  input.set_name(kInput);
  input.set_datatype("FP32");
  input.add_shape(-1);
  input.add_shape(static_cast<int64_t>(model.features()));
  const std::array<int64_t, kOutputs> sizes = {static_cast<int64_t>(model.classes()), 1, -1, -1};
  for (size_t output = 0; output < kOutputs; ++output) {
    auto& tensor = *response.add_outputs();
    tensor.set_name(kOutputNames[output]);
    tensor.set_datatype(TypeOf(static_cast<Output>(output)));
    tensor.add_shape(sizes[output]);
  }
}

}  // namespace milserve::server
