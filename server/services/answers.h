// Between the messages of the Prediction service and the types of core.
#ifndef MILSERVE_SERVER_SERVICES_ANSWERS_H_
#define MILSERVE_SERVER_SERVICES_ANSWERS_H_

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/model/localize.h"
#include "milserve/v1/prediction.pb.h"
#include "server/registry/registry.h"

namespace milserve::server {

// Points into `instances`. InvalidArgument unless they are whole rows of the model's width.
absl::StatusOr<BagView> ViewInstances(const v1::Instances& instances, const Model& model);
// Of a Bag or a StreamHeader: those that the model may read.
template <typename Message>
CovariateValues ReadCovariates(const Message& message, const Model& model) {
  if (model.signature().covariates().empty()) return {};
  return {message.covariates().begin(), message.covariates().end()};
}
// Absent if the options name no class.
absl::StatusOr<std::optional<size_t>> ClassToExplain(const v1::LocalizeOptions& options,
                                                     const Model& model);

template <typename Response>
void WriteModel(const ServedModel& served, Response& out) {
  *out.mutable_model() = served.id;
  out.set_task(served.model->signature().outcome().task());
  *out.mutable_classes() = served.model->signature().classes();
  if (!served.warning.empty()) out.add_warnings(served.warning);
}

void WritePrediction(const Model& model, const std::string& bag_id, const Prediction& result,
                     v1::BagPrediction& out);
void WriteError(const std::string& bag_id, const absl::Status& error, v1::BagPrediction& out);
// All but the instances.
void WriteSummary(const Model& model, const std::string& bag_id, const Localization& result,
                  size_t top_matches, v1::BagLocalization& out);

// The best `top` instances, or all if it is 0; the earlier row first among equals.
std::vector<uint32_t> RankInstances(const Localization& result, size_t top);
void WriteInstances(const Localization& result, std::span<const uint32_t> rows,
                    v1::InstanceEvidence& out);

}  // namespace milserve::server

#endif  // MILSERVE_SERVER_SERVICES_ANSWERS_H_
