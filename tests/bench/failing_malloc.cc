// A library for LD_PRELOAD that makes one allocation of a job fail. See failed_allocations.py.
//
// Nearly all of a job's allocations come from a few loops. So it counts places and not calls: a
// place is a caller at a depth of the stack, and only its first allocation counts.
#include <execinfo.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdint>
#include <cstdlib>

namespace {

constexpr int kPlaceBits = 18;

// In the file that FAILING_MALLOC names, which the driver maps too.
struct Control {
  // The place that fails, from 1. With 0, nothing is counted.
  std::atomic<int64_t> failing_place;
  std::atomic<int64_t> places;
  // The stack of the allocation that failed, as the driver gives it to addr2line.
  std::array<void*, 64> frames;
  std::array<std::atomic<bool>, 1 << kPlaceBits> seen;
};

Control* control = nullptr;
// Set on the threads that run jobs.
[[gnu::tls_model("initial-exec")]] thread_local const char* stack_top = nullptr;

[[gnu::constructor]] void MapControl() {
  const char* path = std::getenv("FAILING_MALLOC");  // NOLINT(concurrency-mt-unsafe)
  const int file = path == nullptr ? -1 : open(path, O_RDWR | O_CLOEXEC);
  void* memory = mmap(nullptr, sizeof(Control), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (memory == MAP_FAILED) std::abort();
  close(file);
  // Its first call loads a library, and so allocates.
  backtrace(&memory, 0);
  control = static_cast<Control*>(memory);
}

[[gnu::always_inline]] inline bool Fails() {
  if (stack_top == nullptr || control->failing_place == 0) return false;
  const uint64_t depth = stack_top - static_cast<const char*>(__builtin_frame_address(0));
  const uint64_t place = reinterpret_cast<uintptr_t>(__builtin_return_address(0)) ^ (depth << 40);
  if (control->seen[(place * 0x9E3779B97F4A7C15) >> (64 - kPlaceBits)].exchange(true)) return false;
  if (++control->places != control->failing_place) return false;
  backtrace(control->frames.data(), control->frames.size());
  errno = ENOMEM;
  return true;
}

}  // namespace

// calloc is left alone: glibc itself uses it for threads, and ends the process if it fails.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name)
extern "C" {

void* __libc_malloc(size_t size);
void* __libc_realloc(void* memory, size_t size);
void* __libc_memalign(size_t alignment, size_t size);

void* malloc(size_t size) noexcept { return Fails() ? nullptr : __libc_malloc(size); }

void* realloc(void* memory, size_t size) noexcept {
  return size > 0 && Fails() ? nullptr : __libc_realloc(memory, size);
}

void* aligned_alloc(size_t alignment, size_t size) noexcept {
  return Fails() ? nullptr : __libc_memalign(alignment, size);
}

// The threads that run jobs are those that lower their priority.
int setpriority(int which, id_t who, int priority) noexcept {
  stack_top = static_cast<const char*>(__builtin_frame_address(0));
  return syscall(SYS_setpriority, which, who, priority);
}

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name)
