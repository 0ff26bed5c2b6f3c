#include "core/base/version.h"

namespace milserve {

const char* Version() { return MILSERVE_VERSION; }

}  // namespace milserve
