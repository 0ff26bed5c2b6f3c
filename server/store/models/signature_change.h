#ifndef MILSERVE_SERVER_STORE_MODELS_SIGNATURE_CHANGE_H_
#define MILSERVE_SERVER_STORE_MODELS_SIGNATURE_CHANGE_H_

#include <optional>
#include <string>

#include "milserve/v1/model.pb.h"

namespace milserve::server {

// What would make the callers of one model fail or misread the next, as in "takes 5 features, not
// 6". Absent if they can go on as they are.
std::optional<std::string> SignatureChange(const v1::ModelSignature& before,
                                           const v1::ModelSignature& next);

}  // namespace milserve::server

#endif  // MILSERVE_SERVER_STORE_MODELS_SIGNATURE_CHANGE_H_
