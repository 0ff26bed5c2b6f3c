#include "server/runtime/periodic.h"

#include "server/runtime/guarded.h"
#include "server/runtime/log.h"

namespace milserve::server {

Periodic::Periodic(const char* name, std::chrono::milliseconds interval,
                   std::function<absl::Status()> step)
    : thread_([name, interval, step = std::move(step)](const std::stop_token& stop) {
        std::mutex mutex;
        std::condition_variable_any wakeup;
        std::unique_lock lock(mutex);
        for (bool failing = false; !stop.stop_requested();
             wakeup.wait_for(lock, stop, interval, [] { return false; })) {
          const absl::Status status = Guarded(step);
          if (std::exchange(failing, !status.ok()) == !status.ok()) continue;
          Log(failing ? Level::kWarning : Level::kInfo, failing ? "step failing" : "step recovered",
              {{"step", name}, {"status", status.ToString()}});
        }
      }) {}

}  // namespace milserve::server
