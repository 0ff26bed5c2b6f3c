// The kinds of number that an array may hold.
#ifndef MILSERVE_CLIENT_READERS_IO_DTYPE_H_
#define MILSERVE_CLIENT_READERS_IO_DTYPE_H_

#include <cstddef>
#include <span>
#include <vector>

#include "absl/strings/string_view.h"
#include "core/bags/bag_view.h"

namespace milserve::client {

struct Dtype {
  // The type that the values are sent as.
  ElementType type() const { return code == "f2" ? ElementType::kFloat16 : ElementType::kFloat32; }
  // Whole rows of little-endian values. The result views `raw` or `scratch`.
  BagView View(std::span<const char> raw, size_t features, std::vector<float>& scratch) const;
  // Needs `widen`.
  std::vector<double> Widened(std::span<const char> raw) const;

  absl::string_view code;
  size_t bytes;
  // Null for the types that are sent as they are.
  void (*convert)(const char*, size_t, float*);
  // Null for the types that float32 holds exactly.
  void (*widen)(const char*, size_t, double*) = nullptr;
};

// By NumPy's code, such as f4. Null if it is no plain number.
const Dtype* FindDtype(absl::string_view code);

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_READERS_IO_DTYPE_H_
