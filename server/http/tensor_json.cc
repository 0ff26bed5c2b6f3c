#include "server/http/tensor_json.h"

#include <cstring>
#include <limits>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "absl/strings/str_join.h"
#include "core/base/status.h"
#include "server/http/json_size.h"

namespace milserve::server {
namespace {

using Json = nlohmann::json;
using inference::InferParameter;
using Parameters = google::protobuf::Map<std::string, InferParameter>;

std::string TakeEnd(std::string& bytes, size_t count) {
  if (count == bytes.size()) return std::exchange(bytes, {});
  std::string end = bytes.substr(bytes.size() - count);
  bytes.erase(bytes.size() - count);
  return end;
}

// Takes the numbers of the inputs' `data` out of a parse, where each would cost 16 bytes, and
// bounds the rest. Throws std::invalid_argument, the only way to stop the parser.
class DataCollector {
 public:
  DataCollector(const std::string& text, size_t max_fields, Progress progress)
      : fields_left_(max_fields), progress_(progress) {
    floats_.reserve((std::ranges::count(text, ',') + 1) * sizeof(float));
  }

  // Whether the parser should keep the item.
  bool Take(int depth, Json::parse_event_t event, const Json& item) {
    if (!progress_.Check().ok()) Throw("the call has ended");
    if (depth > kMaxJsonDepth)
      Throw("the JSON is nested more than ", kMaxJsonDepth, " levels deep");
    if (!open_lists_.empty() || (at_data_ && event == Json::parse_event_t::array_start))
      return TakeData(event, item);
    if (fields_left_-- == 0) Throw("the request has too many fields");
    const bool is_key = event == Json::parse_event_t::key;
    if (is_key && depth == 1) {
      in_inputs_ = item == "inputs";
      if (in_inputs_ && !inputs_.empty()) Throw("the request has `inputs` twice");
    }
    if (in_inputs_ && depth == 2 && event == Json::parse_event_t::object_start)
      inputs_.emplace_back();
    at_data_ = is_key && in_inputs_ && depth == 3 && item == "data";
    return true;
  }

  bool found(int input) const { return !inputs_[input].lengths.empty(); }

  // The raw FP32 numbers. Inputs are taken from the last to the first.
  absl::StatusOr<std::string> Finish(int input,
                                     const google::protobuf::RepeatedField<int64_t>& shape) {
    const auto product = [](const auto& sizes) {
      double all = 1;
      for (const auto size : sizes) all *= static_cast<double>(size);
      return all;
    };
    const auto& [lengths, count] = inputs_[input];
    const bool same_rows =
        lengths.size() == 1 || (!shape.empty() && std::cmp_equal(*shape.rbegin(), lengths.back()));
    if (product(shape) == count && product(lengths) == count && same_rows)
      return TakeEnd(floats_, count * sizeof(float));
    return Invalid("its shape is [", absl::StrJoin(shape, ", "), "], but its data is [",
                   absl::StrJoin(lengths, ", "), "]");
  }

 private:
  static constexpr size_t kUnknown = SIZE_MAX;
  struct Data {
    // Of the lists at each level.
    std::vector<size_t> lengths;
    size_t count = 0;
  };

  template <typename... Parts>
  [[noreturn]] static void Throw(const Parts&... parts) {
    throw std::invalid_argument(absl::StrCat(parts...));
  }

  bool TakeData(Json::parse_event_t event, const Json& item) {
    at_data_ = false;
    auto& [lengths, count] = inputs_.back();
    if (event == Json::parse_event_t::array_end) {
      size_t& length = lengths[open_lists_.size() - 1];
      if (length != kUnknown && length != open_lists_.back())
        Throw("the rows of the input's data differ in length");
      length = open_lists_.back();
      open_lists_.pop_back();
      return false;
    }
    if (!open_lists_.empty()) ++open_lists_.back();
    if (event == Json::parse_event_t::array_start) {
      open_lists_.push_back(0);
      if (lengths.size() < open_lists_.size()) lengths.push_back(kUnknown);
      return true;
    }
    if (event != Json::parse_event_t::value || !(item.is_number() || item.is_null()))
      Throw("the input's data must hold numbers, or null for a missing one");
    const float value =
        item.is_null() ? std::numeric_limits<float>::quiet_NaN() : item.get<float>();
    floats_.append(reinterpret_cast<const char*>(&value), sizeof value);
    ++count;
    return false;
  }

  size_t fields_left_;
  Progress progress_;
  bool in_inputs_ = false;
  bool at_data_ = false;
  // Items so far in each list that is open.
  std::vector<size_t> open_lists_;
  std::vector<Data> inputs_;
  std::string floats_;
};

// Null if it is absent. Throws if `object` is none.
const Json& Member(const Json& object, const char* key) {
  static const Json kNull;
  const auto& members = object.get_ref<const Json::object_t&>();
  const auto found = members.find(key);
  return found == members.end() ? kNull : found->second;
}

absl::Status ReadJsonParameters(const Json& owner, Parameters& out) {
  const Json& given = Member(owner, "parameters");
  if (given.is_null()) return absl::OkStatus();
  for (const auto& [key, value] : given.get_ref<const Json::object_t&>()) {
    if (value.is_boolean()) {
      out[key].set_bool_param(value.get<bool>());
    } else if (value.is_number_unsigned()) {
      out[key].set_uint64_param(value.get<uint64_t>());
    } else if (value.is_number_integer()) {
      out[key].set_int64_param(value.get<int64_t>());
    } else if (value.is_number()) {
      out[key].set_double_param(value.get<double>());
    } else if (value.is_string() || value.is_null()) {
      out[key].set_string_param(value.is_null() ? "" : value.get<std::string>());
    } else {
      return Invalid("the parameter '", key, "' must be a string, a number, true or false");
    }
  }
  return absl::OkStatus();
}

absl::Status ReadAllButData(const Json& root, inference::ModelInferRequest& request) {
  if (const Json& id = Member(root, "id"); !id.is_null()) request.set_id(id.get<std::string>());
  MILSERVE_RETURN_IF_ERROR(ReadJsonParameters(root, *request.mutable_parameters()));
  const Json& inputs = Member(root, "inputs");
  if (inputs.is_object()) return Invalid("`inputs` must be a list");
  for (const Json& input : inputs) {
    auto& tensor = *request.add_inputs();
    tensor.set_name(input.at("name").get<std::string>());
    tensor.set_datatype(input.at("datatype").get<std::string>());
    for (const Json& size : input.at("shape")) {
      if (!size.is_number_integer()) return Invalid("the input's shape must hold whole numbers");
      tensor.add_shape(size.get<int64_t>());
    }
    MILSERVE_RETURN_IF_ERROR(ReadJsonParameters(input, *tensor.mutable_parameters()));
  }
  for (const Json& output : Member(root, "outputs")) {
    auto& tensor = *request.add_outputs();
    tensor.set_name(output.at("name").get<std::string>());
    MILSERVE_RETURN_IF_ERROR(ReadJsonParameters(output, *tensor.mutable_parameters()));
  }
  return absl::OkStatus();
}

// Absent if the input is not binary. No body is as large as the most that this gives.
std::optional<size_t> BinarySize(const inference::ModelInferRequest::InferInputTensor& input) {
  const auto size = input.parameters().find("binary_data_size");
  if (size == input.parameters().end()) return std::nullopt;
  return std::min<uint64_t>(size->second.uint64_param(), INT32_MAX);
}

absl::Status AttachData(DataCollector& data, std::string tensors,
                        inference::ModelInferRequest& request) {
  size_t said = 0;
  for (const auto& input : request.inputs()) {
    said += BinarySize(input).value_or(0);
    request.add_raw_input_contents();
  }
  if (said != tensors.size()) {
    return Invalid("the inputs' binary_data_size is ", said, " in all, but ", tensors.size(),
                   " bytes follow the JSON, whose length Inference-Header-Content-Length gives");
  }
  for (int i = request.inputs_size() - 1; i >= 0; --i) {
    auto& input = *request.mutable_inputs(i);
    const std::optional<size_t> binary = BinarySize(input);
    absl::StatusOr<std::string> raw =
        binary.has_value() == data.found(i)
            ? Invalid("give it either `data`, a list, or the parameter binary_data_size")
        : binary ? TakeEnd(tensors, *binary)
                 : data.Finish(i, input.shape());
    MILSERVE_RETURN_IF_ERROR(Within(raw.status(), "the input '", input.name(), "'"));
    request.set_raw_input_contents(i, *std::move(raw));
    if (!binary && (input.datatype() == "FP16" || input.datatype() == "FP64"))
      input.set_datatype("FP32");
  }
  return absl::OkStatus();
}

std::string TextOf(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Json ValueOf(const InferParameter& parameter) {
  if (parameter.has_bool_param()) return parameter.bool_param();
  if (parameter.has_int64_param()) return parameter.int64_param();
  if (parameter.has_uint64_param()) return parameter.uint64_param();
  if (parameter.has_double_param()) return parameter.double_param();
  return parameter.string_param();
}

template <typename Tensor>
Json Description(const Tensor& tensor) {
  return {{"name", tensor.name()},
          {"datatype", tensor.datatype()},
          {"shape", std::vector(tensor.shape().begin(), tensor.shape().end())}};
}

template <typename Value>
Value TakeValue(absl::string_view& raw) {
  Value value;
  std::memcpy(&value, raw.data(), sizeof value);
  raw.remove_prefix(sizeof value);
  return value;
}

Json ElementsOf(const std::string& type, absl::string_view raw) {
  Json list = Json::array();
  while (!raw.empty()) {
    if (type == "FP32") {
      list.push_back(TakeValue<float>(raw));
    } else if (type == "FP64") {
      list.push_back(TakeValue<double>(raw));
    } else if (type == "BOOL") {
      list.push_back(TakeValue<char>(raw) != 0);
    } else {
      const auto size = TakeValue<uint32_t>(raw);
      list.push_back(std::string(raw.substr(0, size)));
      raw.remove_prefix(size);
    }
  }
  return list;
}

bool IsSet(const Parameters& parameters, const char* key, bool otherwise) {
  const auto found = parameters.find(key);
  return found == parameters.end() ? otherwise : found->second.bool_param();
}

}  // namespace

absl::Status ReadInferRequest(HttpBody body, size_t max_fields, Progress progress,
                              inference::ModelInferRequest& request) try {
  DataCollector data(body.text, max_fields, progress);
  const Json root = Json::parse(body.text, std::bind_front(&DataCollector::Take, &data));
  MILSERVE_RETURN_IF_ERROR(ReadAllButData(root, request));
  return AttachData(data, std::move(body.tensors), request);
} catch (const Json::exception& error) {
  const absl::string_view what = error.what();
  return Invalid("the body is not an inference request in JSON:", what.substr(what.find(']') + 1));
} catch (const std::invalid_argument& error) {
  return Invalid(error.what());
}

HttpBody WriteInferResponse(const inference::ModelInferResponse& response,
                            const inference::ModelInferRequest& asked) {
  HttpBody body;
  Json root = {{"model_name", response.model_name()},
               {"model_version", response.model_version()},
               {"id", response.id()}};
  for (const auto& parameter : response.parameters())
    root["parameters"][parameter.first] = ValueOf(parameter.second);
  const bool all_binary = IsSet(asked.parameters(), "binary_data_output", false);
  for (int i = 0; i < response.outputs_size(); ++i) {
    const std::string& raw = response.raw_output_contents(i);
    Json output = Description(response.outputs(i));
    if (asked.outputs().empty() ? all_binary
                                : IsSet(asked.outputs(i).parameters(), "binary_data", all_binary)) {
      output["parameters"]["binary_data_size"] = raw.size();
      body.tensors += raw;
    } else {
      output["data"] = ElementsOf(response.outputs(i).datatype(), raw);
    }
    root["outputs"].push_back(std::move(output));
  }
  body.text = TextOf(root);
  return body;
}

std::string WriteModelMetadata(const inference::ModelMetadataResponse& metadata) {
  Json root = {{"name", metadata.name()}, {"platform", metadata.platform()}};
  for (const std::string& version : metadata.versions()) root["versions"].push_back(version);
  for (const auto& input : metadata.inputs()) root["inputs"].push_back(Description(input));
  for (const auto& output : metadata.outputs()) root["outputs"].push_back(Description(output));
  for (const auto& property : metadata.properties())
    root["properties"][property.first] = property.second;
  return TextOf(root);
}

std::string WriteServerMetadata(const inference::ServerMetadataResponse& metadata) {
  return TextOf({{"name", metadata.name()},
                 {"version", metadata.version()},
                 {"extensions", Json::array({"binary_tensor_data"})}});
}

std::string WriteInferenceError(const absl::Status& error) {
  return TextOf({{"error", std::string(error.message())}});
}

}  // namespace milserve::server
