// The bytes of a model file. docs/model-file.md describes them.
#ifndef MILSERVE_CORE_MODEL_MODEL_FILE_H_
#define MILSERVE_CORE_MODEL_MODEL_FILE_H_

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "core/model/model.h"

namespace milserve {

inline constexpr uint32_t kModelFormatVersion = 3;
inline constexpr size_t kMaxModelFileBytes = size_t{1} << 30;

std::string WriteModelFile(const v1::ModelData& data);

struct OpenedModel {
  ModelPtr model;
  // SHA-256 of the model's content, in hexadecimal.
  std::string digest;
};

// InvalidArgument for a file that is truncated, altered, of a later format or no model.
absl::StatusOr<OpenedModel> ReadModelFile(absl::string_view bytes);

// The content of a file that ReadModelFile accepts, to change it.
absl::StatusOr<v1::ModelData> ReadModelData(absl::string_view bytes);

// Parses a serialized ModelData that need not be trusted, without checking its content.
absl::Status ParseModelData(const std::string& bytes, v1::ModelData& data);

}  // namespace milserve

#endif  // MILSERVE_CORE_MODEL_MODEL_FILE_H_
