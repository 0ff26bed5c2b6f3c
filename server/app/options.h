#ifndef MILSERVE_SERVER_APP_OPTIONS_H_
#define MILSERVE_SERVER_APP_OPTIONS_H_

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace milserve::server {

// docs/operations.md explains each.
struct Options {
  bool authenticates() const { return !tokens.empty() || !tls_client_ca.empty(); }

  std::string store;
  std::string database;
  // NAME=FILE.
  std::vector<std::string> models;
  std::string role = "all";
  size_t threads = 0;

  std::string listen = "127.0.0.1:50051";
  std::string http;
  std::vector<std::string> http_hosts;
  std::string health_listen;
  std::string metrics_listen;
  std::string tls_cert;
  std::string tls_key;
  std::string tls_client_ca;
  std::string tokens;
  std::string audit_log;
  bool allow_insecure_remote_access = false;

  size_t max_requests = 128;
  size_t max_request_bytes = size_t{320} << 20;
  // A bag of 64 MiB, and room for the fields around it.
  size_t max_message_bytes = size_t{65} << 20;
  size_t max_dataset_bytes = size_t{1} << 40;
  size_t training_memory = 0;
  size_t model_memory = size_t{2} << 30;
  int64_t max_jobs = 1000;
  int64_t max_attempts = 3;

  // In seconds.
  double idle_timeout = 60;
  double stall_timeout = 60;
  double lease = 30;
  double gc_grace = 3600;
  double shutdown_delay = 0;
  double shutdown_grace = 20;
  double max_connection_age = 0;

  std::string log_level = "info";
};

// From the flags, then a --config file, then MILSERVED_* variables. Having printed help
// or an error, returns the exit status instead.
std::variant<Options, int> ParseOptions(int argc, const char* const* argv);

}  // namespace milserve::server

#endif  // MILSERVE_SERVER_APP_OPTIONS_H_
