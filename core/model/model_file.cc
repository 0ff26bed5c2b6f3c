#include "core/model/model_file.h"

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "core/base/sha256.h"
#include "core/base/status.h"
#include "core/base/wire.h"

namespace milserve {
namespace {

constexpr char kMagic[] = "milserve model";
constexpr size_t kMaxFields = 500'000;

// Returns the digest.
absl::StatusOr<std::string> Unpack(absl::string_view bytes, v1::ModelData& data) {
  if (bytes.size() > kMaxModelFileBytes) {
    return Invalid("a model file may have at most ", kMaxModelFileBytes, " bytes");
  }
  v1::ModelFile file;
  file.set_magic(kMagic);
  if (!absl::StartsWith(bytes, file.SerializeAsString())) {
    return Invalid("this is not a milserve model file; `milserve models export` writes one");
  }
  if (!file.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) ||
      file.sha256() != Sha256::Of(file.model())) {
    return Invalid(
        "the model file is truncated or damaged: its checksum does not match; copy or export it "
        "again");
  }
  if (file.format_version() == 0 || file.format_version() > kModelFormatVersion) {
    return Invalid("the model file has format ", file.format_version(),
                   ", but this milserve reads formats up to ", kModelFormatVersion, "; upgrade it");
  }
  MILSERVE_RETURN_IF_ERROR(ParseModelData(file.model(), data));
  return absl::BytesToHexString(file.sha256());
}

}  // namespace

std::string WriteModelFile(const v1::ModelData& data) {
  v1::ModelFile file;
  file.set_magic(kMagic);
  file.set_format_version(kModelFormatVersion);
  file.set_model(data.SerializeAsString());
  file.set_sha256(Sha256::Of(file.model()));
  return file.SerializeAsString();
}

absl::Status ParseModelData(const std::string& bytes, v1::ModelData& data) {
  google::protobuf::io::CodedInputStream input(reinterpret_cast<const uint8_t*>(bytes.data()),
                                               static_cast<int>(bytes.size()));
  MILSERVE_RETURN_IF_ERROR(
      Within(CheckWireSize(input, *data.GetDescriptor(), kMaxFields), "invalid model"));
  return data.ParseFromString(bytes) ? absl::OkStatus()
                                     : Invalid("invalid model: it cannot be parsed");
}

absl::StatusOr<OpenedModel> ReadModelFile(absl::string_view bytes) {
  v1::ModelData data;
  MILSERVE_ASSIGN_OR_RETURN(std::string digest, Unpack(bytes, data));
  MILSERVE_ASSIGN_OR_RETURN(ModelPtr model, Model::Create(data));
  return OpenedModel{std::move(model), std::move(digest)};
}

absl::StatusOr<v1::ModelData> ReadModelData(absl::string_view bytes) {
  v1::ModelData data;
  MILSERVE_RETURN_IF_ERROR(Unpack(bytes, data).status());
  MILSERVE_RETURN_IF_ERROR(Model::Create(data).status());
  return data;
}

}  // namespace milserve
