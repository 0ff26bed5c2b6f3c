#include "server/services/inference_outputs.h"

#include <algorithm>
#include <array>

#include "absl/strings/str_join.h"
#include "core/base/status.h"
#include "server/services/inference_inputs.h"

namespace milserve::server {
namespace {

constexpr char kFlagsOutput[] = "instance_flags";

template <typename Numbers>
Output::Contents AsFloats(const Numbers& numbers) {
  const std::vector<float> narrowed(numbers.begin(), numbers.end());
  return {narrowed.size(), std::string(BytesOf(narrowed))};
}

Output::Contents AsDouble(double number) { return {1, std::string(BytesOf(std::array{number}))}; }

// Each after its length.
template <typename Texts>
Output::Contents AsTexts(const Texts& texts) {
  std::string bytes;
  for (const std::string& text : texts)
    absl::StrAppend(&bytes, BytesOf(std::array{static_cast<uint32_t>(text.size())}), text);
  return {static_cast<size_t>(texts.size()), std::move(bytes)};
}

Output::Contents FlagsOf(const Inferred& result) {
  std::string flags(result.evidence.instance_scores.size(), 0);
  for (size_t row = 0; row < flags.size(); ++row) flags[row] = result.evidence.Flagged(row) ? 1 : 0;
  return {flags.size(), flags};
}

std::vector<Output> BagOutputs(const Model& model) {
  const Output probabilities = {"probabilities", "FP32", static_cast<int64_t>(model.classes()),
                                [](auto& r) { return AsFloats(r.answer.probabilities()); }};
  const int times = model.link().survival().times_size();
  switch (TaskOf(model.signature()).form) {
    case TaskKind::kLabels:
      return {probabilities,
              {"labels", "BYTES", -1, [](auto& r) { return AsTexts(r.answer.labels()); }}};
    case TaskKind::kNumber:
      return {{"value", "FP32", 1, [](auto& r) { return AsFloats(std::array{r.answer.value()}); }},
              {"interval", "FP32", 2, [](auto& r) { return AsFloats(r.answer.interval()); }}};
    case TaskKind::kTime:
      return {{"risk", "FP32", 1, [](auto& r) { return AsFloats(std::array{r.answer.risk()}); }},
              {"survival_times", "FP32", times,
               [](auto& r) { return AsFloats(r.answer.survival_times()); }},
              {"survival", "FP32", times, [](auto& r) { return AsFloats(r.answer.survival()); }}};
    default:
      return {probabilities,
              {"label", "BYTES", 1, [](auto& r) { return AsTexts(std::array{r.answer.label()}); }}};
  }
}

std::vector<Output> OutputsOf(const Model& model) {
  std::vector<Output> outputs = BagOutputs(model);
  outputs.push_back({"instance_scores", "FP32", -1,
                     [](auto& r) { return AsFloats(r.evidence.instance_scores); }, true});
  outputs.push_back({"instance_contributions", "FP32", -1,
                     [](auto& r) { return AsFloats(r.evidence.contributions); }, true});
  const bool flags =
      std::ranges::all_of(model.scores(), [](auto& score) { return score.flag_above.has_value(); });
  if (flags) outputs.push_back({kFlagsOutput, "BOOL", -1, FlagsOf, true});
  // Parameters and properties hold these too, but KServe's client reads neither a parameter that is
  // a fraction nor a property.
  outputs.push_back({"score", "FP64", 1, [](auto& r) { return AsDouble(r.evidence.score); }, true});
  outputs.push_back({"base", "FP64", 1, [](auto& r) { return AsDouble(r.evidence.base); }, true});
  if (flags) {
    outputs.push_back({"flag_above", "FP64", 1,
                       [](auto& r) { return AsDouble(r.evidence.flag_above.value_or(0)); }, true});
  }
  if (model.classes() > 0) {
    outputs.push_back({"classes", "BYTES", static_cast<int64_t>(model.classes()),
                       [](auto& r) { return AsTexts(r.model.signature().classes()); }});
  }
  if (TaskOf(model.signature()).timed()) {
    outputs.push_back({"risk_group", "BYTES", 1,
                       [](auto& r) { return AsTexts(std::array{r.answer.risk_group()}); }});
  }
  if (model.novelty()) {
    outputs.push_back({"novelty", "FP64", 1, [](auto& r) { return AsDouble(r.answer.novelty()); }});
    outputs.push_back(
        {"status", "BYTES", 1, [](auto& r) { return AsTexts(std::array{r.answer.status()}); }});
  }
  return outputs;
}

absl::Status NoSuchOutput(const std::string& name, const Model& model) {
  if (name == kFlagsOutput && model.classes() > 0) {
    return absl::FailedPreconditionError(
        "flags need out-of-fold scores, and this model holds none, being of the paper recipe or of "
        "format 1; train it again with the tuned recipe");
  }
  return Invalid("the model has no output '", name, "'; its task is ",
                 TaskName(model.signature().outcome().task()), ", so ask for ",
                 absl::StrJoin(OutputsOf(model), ", ", [](std::string* out, const Output& output) {
                   out->append(output.name);
                 }));
}

}  // namespace

absl::StatusOr<std::vector<Output>> RequestedOutputs(const inference::ModelInferRequest& request,
                                                     const Model& model) {
  std::vector<Output> all = OutputsOf(model);
  if (request.outputs().empty()) return all;
  std::vector<Output> outputs;
  for (const auto& wanted : request.outputs()) {
    const auto found = std::ranges::find(all, wanted.name(), &Output::name);
    if (found == all.end()) return NoSuchOutput(wanted.name(), model);
    if (std::ranges::count(outputs, wanted.name(), &Output::name) > 0)
      return Invalid("the output '", wanted.name(), "' is asked for twice");
    if (wanted.parameters().contains("classification") ||
        wanted.parameters().contains("shared_memory_region")) {
      return Invalid("this server has neither the classification nor the shared memory extension");
    }
    outputs.push_back(*found);
  }
  return outputs;
}

void AddOutput(const Output& output, const Inferred& result,
               inference::ModelInferResponse& response) {
  Output::Contents contents = output.read(result);
  auto& tensor = *response.add_outputs();
  tensor.set_name(output.name);
  tensor.set_datatype(output.type);
  tensor.add_shape(static_cast<int64_t>(contents.size));
  response.add_raw_output_contents(std::move(contents.bytes));
}

void DescribeOutputs(const Model& model, inference::ModelMetadataResponse& response) {
  for (const Output& output : OutputsOf(model)) {
    auto& tensor = *response.add_outputs();
    tensor.set_name(output.name);
    tensor.set_datatype(output.type);
    tensor.add_shape(output.size);
  }
}

}  // namespace milserve::server
