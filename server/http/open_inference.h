#ifndef MILSERVE_SERVER_HTTP_OPEN_INFERENCE_H_
#define MILSERVE_SERVER_HTTP_OPEN_INFERENCE_H_

#include "server/http/route.h"

namespace milserve::server {

// The Open Inference Protocol's REST form, for a path under /v2, with its binary tensor extension.
Route RouteOpenInference(const HttpRequest& request);

}  // namespace milserve::server

#endif  // MILSERVE_SERVER_HTTP_OPEN_INFERENCE_H_
