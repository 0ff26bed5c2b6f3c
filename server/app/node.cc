#include "server/app/node.h"

#include <iostream>
#include <thread>

#include "core/base/version.h"
#include "core/model/model_file.h"
#include "server/app/metrics.h"
#include "server/jobs/workers.h"
#include "server/rpc/listener.h"
#include "server/runtime/log.h"

namespace milserve::server {
namespace {

using std::chrono::milliseconds;

milliseconds Seconds(double seconds) { return milliseconds(static_cast<int64_t>(seconds * 1000)); }

// Empty if no file is named.
absl::StatusOr<std::string> ReadSecret(const char* flag, const std::string& path) {
  if (path.empty()) return "";
  absl::StatusOr<std::string> text = ReadFile(path, 1 << 20);
  if (text.ok() && text->empty()) text = Invalid(path, " is empty");
  MILSERVE_RETURN_IF_ERROR(Within(text.status(), flag));
  return text;
}

absl::StatusOr<Tokens> ReadTokens(const std::string& path) {
  if (path.empty()) return Tokens();
  MILSERVE_ASSIGN_OR_RETURN(const std::string text, ReadSecret("--tokens", path));
  absl::StatusOr<Tokens> tokens = Tokens::Parse(text);
  MILSERVE_RETURN_IF_ERROR(Within(tokens.status(), "--tokens ", path));
  return tokens;
}

absl::StatusOr<ListenOptions> ToListenOptions(const Options& options) {
  ListenOptions listen{.address = options.listen,
                       .network_threads = std::clamp<size_t>(options.threads / 2, 1, 16),
                       .idle_timeout = Seconds(options.idle_timeout),
                       .max_connection_age = Seconds(options.max_connection_age)};
  MILSERVE_ASSIGN_OR_RETURN(listen.certificate, ReadSecret("--tls-cert", options.tls_cert));
  MILSERVE_ASSIGN_OR_RETURN(listen.key, ReadSecret("--tls-key", options.tls_key));
  MILSERVE_ASSIGN_OR_RETURN(listen.client_authority,
                            ReadSecret("--tls-client-ca", options.tls_client_ca));
  return listen;
}

absl::Status AddModelFiles(const Options& options, Registry& registry) {
  for (const std::string& model : options.models) {
    const size_t equals = model.find('=');
    absl::StatusOr<std::string> bytes = ReadFile(model.substr(equals + 1), kMaxModelFileBytes);
    MILSERVE_RETURN_IF_ERROR(Within(
        bytes.ok() ? registry.AddFile(model.substr(0, equals), *std::move(bytes)) : bytes.status(),
        "--model ", model));
  }
  return absl::OkStatus();
}

Methods AllMethods(const Options& options, Backend& backend) {
  Methods methods;
  if (options.role != "train") {
    AddPrediction(backend, methods);
    AddInference(backend, methods);
  }
  AddTraining(backend, methods);
  AddDatasets(backend, methods);
  AddModels(backend, methods);
  AddHealth(backend, methods);
  AddReflection(methods);
  return methods;
}

// All that a node does with its store while nobody calls.
class Background {
 public:
  Background(const Options& options, const Store& store, Registry& registry,
             TrainingCapacity capacity)
      : refresh_("reading the model list", milliseconds(250),
                 [&registry] { return registry.Refresh(); }),
        collect_(
            "collecting leftover files", std::min(Seconds(options.gc_grace), milliseconds(60'000)),
            [&store, grace = Seconds(options.gc_grace)] { return store.CollectGarbage(grace); }) {
    if (options.role != "serve")
      workers_ = std::make_unique<Workers>(
          store, WorkerOptions{capacity, Seconds(options.lease), options.max_attempts});
  }

  // Null on a node that only serves.
  Workers* workers() const { return workers_.get(); }

 private:
  Periodic refresh_;
  Periodic collect_;
  std::unique_ptr<Workers> workers_;
};

void Drain(const Options& options, Backend& backend, Admission& admission) {
  std::this_thread::sleep_for(Seconds(options.shutdown_delay));
  admission.Close();
  backend.closed = true;
  const auto end = std::chrono::steady_clock::now() + Seconds(options.shutdown_grace);
  while (admission.calls(Lane::kPredict) + admission.calls(Lane::kManage) > 0 &&
         std::chrono::steady_clock::now() < end) {
    std::this_thread::sleep_for(milliseconds(10));
  }
}

}  // namespace

absl::Status RunNode(const Options& options, const std::function<void()>& wait_for_stop) {
  MILSERVE_ASSIGN_OR_RETURN(const Tokens tokens, ReadTokens(options.tokens));
  MILSERVE_ASSIGN_OR_RETURN(const ListenOptions listen, ToListenOptions(options));
  std::unique_ptr<Store> store;
  if (!options.store.empty()) {
    MILSERVE_ASSIGN_OR_RETURN(store, Store::Open(options.store, options.database));
  }
  Registry registry(store.get(), options.role == "train" ? 0 : options.model_memory);
  MILSERVE_RETURN_IF_ERROR(AddModelFiles(options, registry));
  MILSERVE_RETURN_IF_ERROR(registry.Refresh());

  const TrainingCapacity capacity{options.threads, static_cast<int64_t>(options.training_memory)};
  const auto background =
      store ? std::make_unique<Background>(options, *store, registry, capacity) : nullptr;
  Workers* const workers = background ? background->workers() : nullptr;
  ThreadPool prediction_pool(options.threads);
  Backend backend{store.get(),
                  registry,
                  prediction_pool,
                  capacity,
                  options.max_jobs,
                  options.max_dataset_bytes,
                  [workers] {
                    if (workers != nullptr) workers->Wake();
                  }};
  Admission admission(options.max_requests, options.max_request_bytes);
  Gate gate{tokens, admission};
  std::string addresses;
  std::unique_ptr<Metrics> metrics;
  if (!options.metrics_listen.empty()) {
    MILSERVE_ASSIGN_OR_RETURN(metrics, Metrics::Start(options.metrics_listen, backend, admission));
    gate.observe = std::bind_front(&Metrics::ObserveCall, metrics.get());
    absl::StrAppend(&addresses, "metrics on ",
                    options.metrics_listen.substr(0, options.metrics_listen.rfind(':')), ":",
                    metrics->port(), "\n");
  }

  Methods methods = AllMethods(options, backend);
  MILSERVE_ASSIGN_OR_RETURN(const std::unique_ptr<Listener> api,
                            Listener::Start(listen, gate, methods));
  std::unique_ptr<Listener> health;
  if (!options.health_listen.empty()) {
    std::erase_if(methods,
                  [](const Method& method) { return !method.path.starts_with("/grpc.health."); });
    MILSERVE_ASSIGN_OR_RETURN(
        health, Listener::Start({.address = options.health_listen, .max_message_bytes = 1024}, gate,
                                methods));
    absl::StrAppend(&addresses, "health on ", health->address(), "\n");
  }
  Log(Level::kInfo, "started",
      {{"version", Version()},
       {"address", api->address()},
       {"role", options.role},
       {"store", options.store}});
  std::cout << "listening on " << api->address() << "\n" << addresses << std::flush;

  wait_for_stop();
  Log(Level::kInfo, "stopping");
  backend.draining = true;
  if (workers != nullptr) workers->Stop();
  Drain(options, backend, admission);
  return absl::OkStatus();
}

}  // namespace milserve::server
