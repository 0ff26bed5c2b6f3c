#ifndef MILSERVE_SERVER_STORE_FILES_RESERVE_H_
#define MILSERVE_SERVER_STORE_FILES_RESERVE_H_

#include <cstdint>
#include <utility>

#include "server/store/files/file.h"

namespace milserve::server {

// A file without content that holds disk space, so that nothing else can take it. For one thread.
class Reserve {
 public:
  explicit Reserve(File file) : file_(std::move(file)) {}

  // Holds that much, or else all that the disk has, and then says why.
  absl::Status Hold(uint64_t bytes);
  // Frees up to `bytes`. False if there was nothing to free.
  bool Release(uint64_t bytes);

 private:
  File file_;
  // Not the file's size, since a copy of the file may be sparse.
  uint64_t held_ = 0;
};

}  // namespace milserve::server

#endif  // MILSERVE_SERVER_STORE_FILES_RESERVE_H_
