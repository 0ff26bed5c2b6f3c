// The output tensors of the Open Inference Protocol.
#ifndef MILSERVE_SERVER_SERVICES_INFERENCE_OUTPUTS_H_
#define MILSERVE_SERVER_SERVICES_INFERENCE_OUTPUTS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/model/localize.h"
#include "inference/inference.pb.h"
#include "milserve/v1/prediction.pb.h"

namespace milserve::server {

// What the outputs are read from. Only those of instances read `evidence`.
struct Inferred {
  const Model& model;
  v1::BagPrediction answer = {};
  Localization evidence = {};
};

// A tensor of one dimension.
struct Output {
  struct Contents {
    size_t size;
    std::string bytes;
  };

  std::string name;
  const char* type;
  // -1 if it depends on the bag.
  int64_t size;
  Contents (*read)(const Inferred&);
  bool of_instances = false;
};

// In the order of the request; all that the model has if it names none.
absl::StatusOr<std::vector<Output>> RequestedOutputs(const inference::ModelInferRequest& request,
                                                     const Model& model);

// Always as raw bytes, the only form that Triton's client reads.
void AddOutput(const Output& output, const Inferred& result,
               inference::ModelInferResponse& response);

void DescribeOutputs(const Model& model, inference::ModelMetadataResponse& response);

}  // namespace milserve::server

#endif  // MILSERVE_SERVER_SERVICES_INFERENCE_OUTPUTS_H_
