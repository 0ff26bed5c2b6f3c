#ifndef MILSERVE_SERVER_DISPATCH_DISPATCHER_H_
#define MILSERVE_SERVER_DISPATCH_DISPATCHER_H_

#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

#include "server/dispatch/admission.h"
#include "server/dispatch/audit_log.h"
#include "server/dispatch/call.h"
#include "server/dispatch/subjects.h"
#include "server/dispatch/tokens.h"

namespace milserve::server {

struct EndedCall {
  // A known path, or "unknown".
  const std::string& method;
  absl::StatusCode code;
  double seconds;
  // The version that a prediction was for; null if none was found.
  const v1::ModelId* model;
};

// What every call passes through, whichever transport brought it; Exchange takes it through. Must
// outlive the transports. Thread-safe.
class Dispatcher {
 public:
  struct Options {
    size_t max_predictions;
    size_t max_bytes;
    std::chrono::milliseconds idle_timeout;
    // Judges the first message of a caller who is limited to some models.
    std::function<absl::Status(const Caller&, const Method&, const Subjects&)> check_scope;
    // May be empty.
    std::function<void(const EndedCall&)> observe = {};
  };

  Dispatcher(const Options& options, const Methods& methods);

  // For the calls that begin from now on.
  void SetTokens(Tokens tokens);
  std::shared_ptr<const Tokens> tokens() const;

  // Null if there is none.
  const Method* Find(const std::string& path) const;

  // Admits only probes from now on, and waits up to `grace` for predictions and changes to end.
  void Drain(std::chrono::milliseconds grace);

  const Options& options() const { return options_; }
  Admission& admission() { return admission_; }
  AuditLog& audit_log() { return audit_log_; }

 private:
  const Options options_;
  std::unordered_map<std::string, Method> methods_;
  Admission admission_;
  AuditLog audit_log_;
  mutable std::mutex tokens_mutex_;
  std::shared_ptr<const Tokens> tokens_ = std::make_shared<Tokens>();
};

}  // namespace milserve::server

#endif  // MILSERVE_SERVER_DISPATCH_DISPATCHER_H_
