#include "client/cli/print/model_card.h"

#include "client/report/answers.h"
#include "client/report/figures.h"
#include "client/report/message_json.h"

namespace milserve::client {

void WriteCard(const v1::GetModelResponse& model, JsonWriter& json) {
  v1::ModelSignature signature = model.signature();
  WriteOutcome(signature.outcome(), signature.classes(), json);
  if (TaskOf(signature).timed()) json.Field("events", model.card().events());
  signature.set_witness_class(WitnessClass(signature));
  WriteFields(signature, json, /*left_out=*/{"classes", "outcome"});
  WriteProvenance(ProvenanceOfModel(model), json.Key("provenance"));
  json.Key("card").Object([&] { WriteFields(model.card(), json, /*left_out=*/{"provenance"}); });
}

}  // namespace milserve::client
