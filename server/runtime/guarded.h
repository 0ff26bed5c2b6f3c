#ifndef MILSERVE_SERVER_RUNTIME_GUARDED_H_
#define MILSERVE_SERVER_RUNTIME_GUARDED_H_

#include <exception>
#include <new>

#include "absl/status/status.h"

namespace milserve::server {

// What `work` returns, or what it throws as a status.
template <typename Work>
absl::Status Guarded(const Work& work) {
  // Made beforehand, since a status with a message allocates.
  static const absl::Status kOutOfMemory =
      absl::ResourceExhaustedError("the server ran out of memory");
  try {
    return work();
  } catch (const std::bad_alloc&) {
    return kOutOfMemory;
  } catch (const std::exception& error) {
    return absl::InternalError(error.what());
  }
}

// For work whose failure must not stop its thread, and that has nobody to tell.
template <typename Work>
void Attempt(const Work& work) {
  Guarded([&] {
    work();
    return absl::OkStatus();
  }).IgnoreError();
}

}  // namespace milserve::server

#endif  // MILSERVE_SERVER_RUNTIME_GUARDED_H_
