// What this process may use, within its container if it has one.
#ifndef MILSERVE_SERVER_RUNTIME_MACHINE_H_
#define MILSERVE_SERVER_RUNTIME_MACHINE_H_

#include <cstddef>
#include <cstdint>

namespace milserve::server {

size_t UsableCores();
uint64_t UsableMemory();

// Each connection takes a descriptor, and the usual soft limit is only 1,024.
void RaiseOpenFileLimit();

// Makes the calling thread yield to those that answer requests.
void LowerThreadPriority();

}  // namespace milserve::server

#endif  // MILSERVE_SERVER_RUNTIME_MACHINE_H_
