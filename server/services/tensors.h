// The tensors of the Open Inference Protocol.
#ifndef MILSERVE_SERVER_SERVICES_TENSORS_H_
#define MILSERVE_SERVER_SERVICES_TENSORS_H_

#include <array>
#include <vector>

#include "absl/status/statusor.h"
#include "core/model/localize.h"
#include "inference/inference.pb.h"

namespace milserve::server {

enum Output : size_t { kProbabilities, kLabel, kInstanceScores, kInstanceContributions, kOutputs };

// In the order of the request; all if it names none.
absl::StatusOr<std::vector<Output>> RequestedOutputs(const inference::ModelInferRequest& request);

// Points into `request`, or into `narrowed` if the tensor was FP64.
absl::StatusOr<BagView> ViewInput(const inference::ModelInferRequest& request,
                                  std::vector<float>& narrowed);

// Always as raw bytes, the only form that Triton's client reads.
void AddOutput(Output output, const Model& model, const Localization& result,
               inference::ModelInferResponse& response);

void DescribeTensors(const Model& model, inference::ModelMetadataResponse& response);

}  // namespace milserve::server

#endif  // MILSERVE_SERVER_SERVICES_TENSORS_H_
