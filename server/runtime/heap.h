// Fresh pages cost a large request more than scoring it does, so freed memory is kept while such
// requests come, and returned to the system once they stop.
#ifndef MILSERVE_SERVER_RUNTIME_HEAP_H_
#define MILSERVE_SERVER_RUNTIME_HEAP_H_

#include <cstddef>

namespace milserve::server {

// Call it before any other thread runs.
void KeepFreedMemory();

// Returns freed memory after a lull. For one thread, which calls Step now and then.
class HeapTrimmer {
 public:
  // `demand` is a count that grows while large requests come.
  void Step(size_t demand);

 private:
  size_t demand_ = 0;
  // As the last trim left them.
  size_t resident_bytes_ = 0;
  size_t used_bytes_ = 0;
};

}  // namespace milserve::server

#endif  // MILSERVE_SERVER_RUNTIME_HEAP_H_
