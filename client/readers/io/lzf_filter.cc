#include "client/readers/io/lzf_filter.h"

#include <hdf5.h>

#include <algorithm>
#include <cerrno>

extern "C" {
#include <lzf.h>
}

#include "client/readers/limits.h"

namespace milserve::client {
namespace {

constexpr H5Z_filter_t kLzfFilterId = 32'000;

// Replaces the chunk in `buffer` and returns its size, or 0 for a failure. h5py's third parameter
// is the size of a whole chunk.
size_t UnpackLzf(unsigned flags, size_t count, const unsigned* parameters, size_t bytes,
                 size_t* capacity, void** buffer) {
  if ((flags & H5Z_FLAG_REVERSE) == 0 || bytes == 0 || bytes > kMaxUnpackedBytes) return 0;
  for (size_t room = std::max<size_t>(bytes, count > 2 ? parameters[2] : 0);
       room <= kMaxUnpackedBytes; room *= 2) {
    void* chunk = H5allocate_memory(room, /*clear=*/true);
    if (chunk == nullptr) return 0;
    errno = 0;
    if (const size_t size = lzf_decompress(*buffer, bytes, chunk, room); size > 0) {
      H5free_memory(*buffer);
      *buffer = chunk;
      *capacity = room;
      return size;
    }
    const bool needs_room = errno == E2BIG;
    H5free_memory(chunk);
    if (!needs_room) break;
  }
  return 0;
}

}  // namespace

void RegisterLzfFilter() {
  static const H5Z_class2_t kFilter = {H5Z_CLASS_T_VERS, kLzfFilterId, 0,        1, "lzf",
                                       nullptr,          nullptr,      UnpackLzf};
  [[maybe_unused]] static const herr_t kRegistered = H5Zregister(&kFilter);
}

}  // namespace milserve::client
