// The pickle that torch.save writes for a plain tensor. It is matched against that one form, and
// never run.
#ifndef MILSERVE_CLIENT_READERS_IO_TENSOR_PICKLE_H_
#define MILSERVE_CLIENT_READERS_IO_TENSOR_PICKLE_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace milserve::client {

// Where a tensor's values lie in its storage. All counts are of elements, and unchecked.
struct TensorRecord {
  // Such as torch.FloatStorage.
  std::string storage_type;
  std::string storage_key;
  uint64_t storage_size = 0;
  uint64_t offset = 0;
  std::vector<uint64_t> sizes;
  std::vector<uint64_t> strides;
};

absl::StatusOr<TensorRecord> ParseTensorPickle(absl::string_view pickle);

// The error for a file that holds anything else.
absl::Status NotAPlainTensor();

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_READERS_IO_TENSOR_PICKLE_H_
