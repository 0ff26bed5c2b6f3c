#include "server/runtime/heap.h"

#include <malloc.h>
#include <unistd.h>

#include <fstream>
#include <utility>

namespace milserve::server {
namespace {

// Without mapped files.
size_t PrivateResidentBytes() {
  size_t mapped = 0;
  size_t resident = 0;
  size_t shared = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident >> shared;
  return (resident - shared) * sysconf(_SC_PAGESIZE);
}

}  // namespace

// NOLINTBEGIN(concurrency-mt-unsafe): no other thread runs yet.
void KeepFreedMemory() {
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, 256 << 20);
  // Each call frees small and large blocks, so fast bins would only be merged again and again.
  mallopt(M_MXFAST, 0);
  // One heap, so that what one thread frees another can use.
  mallopt(M_ARENA_MAX, 1);
}
// NOLINTEND(concurrency-mt-unsafe)

void HeapTrimmer::Step(size_t demand) {
  constexpr size_t kWorthReturning = 16 << 20;
  if (std::exchange(demand_, demand) != demand) return;
  if (PrivateResidentBytes() < resident_bytes_ + kWorthReturning &&
      mallinfo2().uordblks + kWorthReturning > used_bytes_)
    return;
  malloc_trim(0);
  resident_bytes_ = PrivateResidentBytes();
  used_bytes_ = mallinfo2().uordblks;
}

}  // namespace milserve::server
