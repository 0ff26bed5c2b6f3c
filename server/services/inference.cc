#include <algorithm>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "core/base/version.h"
#include "server/services/answers.h"
#include "server/services/inference_inputs.h"
#include "server/services/inference_outputs.h"
#include "server/services/scoring.h"

namespace milserve::server {
namespace {

namespace oip = ::inference;

absl::StatusOr<ModelHandle> Find(Backend& backend, Call& call, const std::string& name,
                                 const std::string& version) {
  uint64_t number = 0;
  if (!version.empty() && (!absl::SimpleAtoi(version, &number) || number == 0)) {
    return absl::NotFoundError(
        absl::StrCat("there is no version '", version, "'; versions are numbers from 1"));
  }
  v1::ModelRef ref;
  ref.set_name(name);
  ref.set_version(number);
  return FindModel(backend, call, ref);
}

void WriteParameters(const ServedModel& served, const Inferred& result, bool localized,
                     oip::ModelInferResponse& response) {
  auto& parameters = *response.mutable_parameters();
  const auto& [model, answer, evidence] = result;
  parameters["digest"].set_string_param(served.id.digest());
  std::vector<std::string> warnings(answer.warnings().begin(), answer.warnings().end());
  if (!served.warning.empty()) warnings.push_back(served.warning);
  if (!warnings.empty()) parameters["warning"].set_string_param(absl::StrJoin(warnings, "; "));
  if (answer.imputed() > 0)
    parameters["imputed"].set_int64_param(static_cast<int64_t>(answer.imputed()));
  if (answer.has_novelty()) {
    parameters["novelty"].set_double_param(answer.novelty());
    parameters["status"].set_string_param(answer.status());
  }
  if (!localized) return;
  parameters["class_name"].set_string_param(model.link().TargetName(evidence.explained_class));
  parameters["score"].set_double_param(evidence.score);
  parameters["base"].set_double_param(evidence.base);
  if (!evidence.flag_above) return;
  parameters["flag_above"].set_double_param(*evidence.flag_above);
  parameters["flagged_share"].set_double_param(evidence.FlaggedShare());
}

absl::StatusOr<oip::ModelInferResponse> Infer(Backend& backend, Call& call,
                                              const oip::ModelInferRequest& request) {
  constexpr size_t kBytesPerInstance = 40;
  MILSERVE_ASSIGN_OR_RETURN(const ModelHandle served,
                            Find(backend, call, request.model_name(), request.model_version()));
  const Model& model = *served->model;
  MILSERVE_ASSIGN_OR_RETURN(const std::vector<Output> outputs, RequestedOutputs(request, model));
  std::vector<float> narrowed;
  MILSERVE_ASSIGN_OR_RETURN(const BagView bag, ViewInput(request, narrowed));
  MILSERVE_ASSIGN_OR_RETURN(const InferParameters given, ReadParameters(request, model));
  const bool localize = std::ranges::any_of(outputs, &Output::of_instances);
  if (localize && bag.rows() > 100'000)
    MILSERVE_RETURN_IF_ERROR(call.Reserve(bag.rows() * kBytesPerInstance));
  MILSERVE_RETURN_IF_ERROR(ReserveIntake(call, model, bag.rows()));
  Inferred result{model};
  Prediction& prediction = result.evidence.classification;
  const absl::Status status = Score(backend, call, *served, bag.rows(), [&] {
    if (localize) {
      MILSERVE_ASSIGN_OR_RETURN(result.evidence, Localize(model, bag, given.target, call.progress(),
                                                          given.covariates, given.details));
    } else {
      MILSERVE_ASSIGN_OR_RETURN(
          prediction, Predict(model, bag, given.covariates, call.progress(), given.details));
    }
    WritePrediction(model, request.id(), prediction, result.answer);
    return Approve(backend, *served, bag.rows(), prediction, given.allow_out_of_range,
                   result.answer);
  });
  MILSERVE_RETURN_IF_ERROR(absl::IsInvalidArgument(status) ? Within(status, "the input") : status);

  oip::ModelInferResponse response;
  response.set_model_name(served->id.name());
  response.set_model_version(absl::StrCat(served->id.version()));
  response.set_id(request.id());
  WriteParameters(*served, result, localize, response);
  for (const Output& output : outputs) AddOutput(output, result, response);
  return response;
}

absl::StatusOr<oip::ModelMetadataResponse> Metadata(Backend& backend, Call& call,
                                                    const oip::ModelMetadataRequest& request) {
  MILSERVE_ASSIGN_OR_RETURN(const ModelHandle served,
                            Find(backend, call, request.name(), request.version()));
  oip::ModelMetadataResponse response;
  response.set_name(request.name());
  response.set_platform("milserve");
  for (const v1::ModelVersion& version : backend.registry.List()) {
    if (version.id().name() == request.name())
      response.add_versions(absl::StrCat(version.id().version()));
  }
  DescribeInput(*served->model, response);
  DescribeOutputs(*served->model, response);
  auto& properties = *response.mutable_properties();
  properties["digest"] = served->id.digest();
  const v1::ModelSignature& signature = served->model->signature();
  const v1::Extraction& made = signature.extraction();
  properties["task"] = TaskName(signature.outcome().task());
  if (!signature.encoder().empty()) properties["encoder"] = signature.encoder();
  for (const auto& [name, value] : {std::pair("magnification", made.magnification()),
                                    std::pair("tile_pixels", made.tile_pixels()),
                                    std::pair("tile_microns", made.tile_microns())}) {
    if (value > 0) properties[name] = absl::StrCat(value);
  }
  if (signature.has_intake()) properties["transform"] = TransformText(signature.intake());
  for (int i = 0; i < signature.intake().types_size(); ++i)
    properties[absl::StrCat("type_", i)] = signature.intake().types(i);
  if (!signature.bag_by().empty()) properties["bag_by"] = signature.bag_by();
  const auto& classes = signature.classes();
  for (int i = 0; i < classes.size(); ++i) properties[absl::StrCat("class_", i)] = classes[i];
  for (int i = 0; i < signature.covariates_size(); ++i)
    properties[absl::StrCat("covariate_", i)] = signature.covariates(i).name();
  return response;
}

void AddInferenceMethod(Methods& methods, const char* name, Role role, Lane lane,
                        std::function<absl::Status(Call&)> handle) {
  methods.push_back({absl::StrCat("/inference.GRPCInferenceService/", name), role, lane,
                     std::move(handle), lane != Lane::kManage});
}

}  // namespace

void AddInference(Backend& backend, Methods& methods) {
  const auto add = std::bind_front(AddInferenceMethod, std::ref(methods));
  add("ModelInfer", Role::kPredict, Lane::kPredict,
      Unary<oip::ModelInferRequest>(std::bind_front(Infer, std::ref(backend))));
  add("ModelMetadata", Role::kDescribe, Lane::kManage,
      Unary<oip::ModelMetadataRequest>(std::bind_front(Metadata, std::ref(backend))));
  add("ModelReady", Role::kDescribe, Lane::kManage,
      Unary<oip::ModelReadyRequest>([&](Call& call, const auto& request) {
        oip::ModelReadyResponse response;
        response.set_ready(Find(backend, call, request.name(), request.version()).ok());
        return absl::StatusOr<decltype(response)>(response);
      }));
}

void AddInferenceProbes(Backend& backend, Methods& methods) {
  const auto add = std::bind_front(AddInferenceMethod, std::ref(methods));
  add("ServerLive", Role::kAnyone, Lane::kProbe,
      Unary<oip::ServerLiveRequest>([](Call&, const auto&) {
        oip::ServerLiveResponse response;
        response.set_live(true);
        return absl::StatusOr<decltype(response)>(response);
      }));
  add("ServerReady", Role::kAnyone, Lane::kProbe,
      Unary<oip::ServerReadyRequest>([&](Call&, const auto&) {
        oip::ServerReadyResponse response;
        response.set_ready(backend.Serving());
        return absl::StatusOr<decltype(response)>(response);
      }));
  add("ServerMetadata", Role::kDescribe, Lane::kProbe,
      Unary<oip::ServerMetadataRequest>([](Call&, const auto&) {
        oip::ServerMetadataResponse response;
        response.set_name("milserve");
        response.set_version(Version());
        return absl::StatusOr<decltype(response)>(response);
      }));
}

}  // namespace milserve::server
