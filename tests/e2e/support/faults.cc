// Preloaded into a server by mounts.py. Each fault is on while a file of its name lies in the
// folder $MILSERVE_FAULTS.
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>

namespace {

struct Fault {
  explicit Fault(const char* name) {
    snprintf(path, sizeof path, "%s/%s", secure_getenv("MILSERVE_FAULTS"), name);
  }
  bool IsOn() const { return access(path, F_OK) == 0; }
  // Whether `text` holds what the file does.
  bool Matches(const char* text) const {
    char wanted[128] = {};
    const int file = open(path, O_RDONLY);
    const bool found = file >= 0 && pread(file, wanted, sizeof wanted - 1, 0) > 0 &&
                       strstr(text, wanted) != nullptr;
    if (file >= 0) close(file);
    return found;
  }
  // True for one caller, who ends the fault.
  bool Take() const { return unlink(path) == 0; }

  char path[1024];
};

template <typename... Arguments>
auto CallReal(const char* name, Arguments... arguments) {
  return reinterpret_cast<long (*)(Arguments...)>(dlsym(RTLD_NEXT, name))(arguments...);
}

int Fail(int error) {
  errno = error;
  return -1;
}

void ThrowAt(const char* statement) {
  if (const Fault fault("throw"); fault.Matches(statement) && fault.Take()) throw std::bad_alloc();
}

}  // namespace

extern "C" {

// "nfs": the file system calls itself NFS, and has no holes.
int fstatfs(int fildes, struct statfs* buf) {
  const int result = CallReal("fstatfs", fildes, buf);
  if (Fault("nfs").IsOn()) buf->f_type = 0x6969;
  return result;
}
int fallocate(int fd, int mode, off_t offset, off_t len) {
  return Fault("nfs").IsOn() ? Fail(EOPNOTSUPP) : CallReal("fallocate", fd, mode, offset, len);
}

// "no_locks".
int flock(int file, int operation) {
  return Fault("no_locks").IsOn() ? Fail(ENOLCK) : CallReal("flock", file, operation);
}

// "one_group": no process leaves the job's group, as none leaves a scheduler's job.
pid_t setsid() { return Fault("one_group").IsOn() ? getpid() : CallReal("setsid"); }

// "stall": reads hang on a file whose path holds the text.
ssize_t read(int fd, void* buf, size_t nbytes) {
  if (const Fault fault("stall"); fault.IsOn()) {
    char link[64];
    char path[1024] = {};
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    while (readlink(link, path, sizeof path - 1) > 0 && fault.Matches(path)) usleep(10'000);
  }
  return CallReal("read", fd, buf, nbytes);
}

// "throw": an allocation fails once, at a statement that holds the text.
int sqlite3_prepare_v2(void* database, const char* statement, int size, void* made, void* rest) {
  ThrowAt(statement);
  return CallReal("sqlite3_prepare_v2", database, statement, size, made, rest);
}
int PQsendQueryParams(void* connection, const char* statement, int count, void* types, void* values,
                      void* lengths, void* formats, int format) {
  ThrowAt(statement);
  return CallReal("PQsendQueryParams", connection, statement, count, types, values, lengths,
                  formats, format);
}
int PQsendQuery(void* connection, const char* statement) {
  ThrowAt(statement);
  return CallReal("PQsendQuery", connection, statement);
}

// "no_rollback": SQLite's next rollback fails for lack of memory.
int sqlite3_exec(void* database, const char* statement, void* callback, void* data, void* error) {
  constexpr int kNoMemory = 7;
  if (strcmp(statement, "ROLLBACK") == 0 && Fault("no_rollback").Take()) return kNoMemory;
  return CallReal("sqlite3_exec", database, statement, callback, data, error);
}
}
