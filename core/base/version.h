#ifndef MILSERVE_CORE_BASE_VERSION_H_
#define MILSERVE_CORE_BASE_VERSION_H_

namespace milserve {

// The release, such as "0.3.0".
const char* Version();

}  // namespace milserve

#endif  // MILSERVE_CORE_BASE_VERSION_H_
