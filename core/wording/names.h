// The API's messages in a few words.
#ifndef MILSERVE_CORE_WORDING_NAMES_H_
#define MILSERVE_CORE_WORDING_NAMES_H_

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/figures/tasks.h"
#include "milserve/v1/models.pb.h"
#include "milserve/v1/training.pb.h"

namespace milserve {

// SCALING_ZSCORE is "zscore". A number that this release does not know stays a number.
std::string EnumText(const google::protobuf::EnumDescriptor& type, int number);
// The text of each value but UNSPECIFIED.
std::vector<std::string> EnumTexts(const google::protobuf::EnumDescriptor& type);

// "SUCCEEDED".
std::string StateText(const v1::Job& job);
// "name:3", or the bare name without a version.
std::string ModelText(const v1::ModelId& model);
// "12 events, taken from vital_status = Dead".
std::string EventsText(const v1::Outcome& outcome, size_t events);
// As --set takes them, or "the defaults".
std::string SettingsText(const v1::TrainingSettings& settings);
// "JC2MIL, as published".
std::string AlgorithmText(const v1::TrainingSettings& settings);

// "a, b, c and 4 more".
template <typename Texts>
std::string FirstFew(const Texts& texts, int most = 20) {
  const int count = std::ssize(texts);
  return absl::StrCat(absl::StrJoin(texts.begin(), texts.begin() + std::min(count, most), ", "),
                      count > most ? absl::StrCat(" and ", count - most, " more") : "");
}

// Those of the job and of its report, each once.
std::vector<std::string> WarningsOf(const v1::Job& job);
// That of the release which did the work, if that is known yet.
const v1::Provenance& ProvenanceOfJob(const v1::Job& job);
// As much as is known for a model that recorded none.
v1::Provenance ProvenanceOfModel(const v1::GetModelResponse& model);
// Empty unless the model has two classes.
std::string WitnessClass(const v1::ModelSignature& signature);

}  // namespace milserve

#endif  // MILSERVE_CORE_WORDING_NAMES_H_
