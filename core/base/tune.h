#ifndef MILSERVE_CORE_BASE_TUNE_H_
#define MILSERVE_CORE_BASE_TUNE_H_

#include <cstdlib>

namespace milserve {

inline double Tune(const char* name, double usual) {
  const char* v = std::getenv(name);
  return v ? std::atof(v) : usual;
}

}  // namespace milserve

#endif  // MILSERVE_CORE_BASE_TUNE_H_
