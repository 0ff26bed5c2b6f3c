// The bytes of a model file. docs/model-file.md describes them.
#ifndef MILSERVE_CORE_MODEL_MODEL_FILE_H_
#define MILSERVE_CORE_MODEL_MODEL_FILE_H_

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "core/model/model.h"

namespace milserve {

inline constexpr uint32_t kModelFormatVersion = 1;
inline constexpr size_t kMaxModelFileBytes = size_t{1} << 30;

std::string WriteModelFile(const v1::ModelData& data);

struct OpenedModel {
  ModelPtr model;
  // SHA-256 of the model's content, in hexadecimal.
  std::string digest;
};

// InvalidArgument for a file that is truncated, altered, of a later format or no model.
absl::StatusOr<OpenedModel> ReadModelFile(absl::string_view bytes);

}  // namespace milserve

#endif  // MILSERVE_CORE_MODEL_MODEL_FILE_H_
