#include "server/app/node.h"

#include <iostream>
#include <thread>

#include "core/base/version.h"
#include "core/model/model_file.h"
#include "server/app/access_files.h"
#include "server/app/metrics.h"
#include "server/grpc/listener.h"
#include "server/http/listener.h"
#include "server/jobs/workers.h"
#include "server/runtime/address.h"
#include "server/runtime/heap.h"
#include "server/runtime/log.h"
#include "server/services/scope.h"

namespace milserve::server {
namespace {

using std::chrono::milliseconds;

milliseconds Seconds(double seconds) { return milliseconds(static_cast<int64_t>(seconds * 1000)); }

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
  // After AddHealth, which must not vouch for inference on a node that only trains.
  AddInferenceProbes(backend, methods);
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
            [&store, grace = Seconds(options.gc_grace)] { return store.CollectGarbage(grace); }),
        erase_("finishing erasures", milliseconds(1000),
               [&store] { return store.FinishErasures(); }) {
    if (options.role != "serve")
      workers_ = std::make_unique<Workers>(
          store, WorkerOptions{capacity, Seconds(options.lease), options.max_attempts});
  }

  // Null on a node that only serves.
  Workers* workers() const { return workers_.get(); }

 private:
  Periodic refresh_;
  Periodic collect_;
  Periodic erase_;
  std::unique_ptr<Workers> workers_;
};

Site SiteOf(const std::string& address, bool authenticates, const Options& options) {
  if (IsLoopbackHost(HostOf(address))) return {Site::Hosts::kLoopback, options.http_hosts};
  // A page that borrows this server's address has neither a token nor a certificate for it.
  return {authenticates ? Site::Hosts::kAny : Site::Hosts::kAddresses, options.http_hosts};
}

// Those that were not asked for are null.
struct Listeners {
  absl::Status Open(const Options& options, const Certificates* certificates,
                    Dispatcher& dispatcher, const Metrics* scraped) {
    MILSERVE_ASSIGN_OR_RETURN(
        api, ListenForGrpc({.address = options.listen,
                            .max_message_bytes = options.max_message_bytes,
                            .certificates = certificates,
                            .network_threads = std::clamp<size_t>(options.threads / 2, 1, 16),
                            .max_connection_age = Seconds(options.max_connection_age)},
                           dispatcher));
    if (!options.http.empty()) {
      const Site site = SiteOf(options.http, options.authenticates(), options);
      MILSERVE_ASSIGN_OR_RETURN(
          http,
          ListenForHttp({options.http, options.max_message_bytes, certificates, site}, dispatcher));
    }
    if (scraped != nullptr) {
      const Site site = SiteOf(options.metrics_listen, false, options);
      MILSERVE_ASSIGN_OR_RETURN(metrics, ListenForHttp({options.metrics_listen, 0, nullptr, site,
                                                        std::bind_front(&Metrics::Scrape, scraped)},
                                                       dispatcher));
    }
    if (!options.health_listen.empty()) {
      MILSERVE_ASSIGN_OR_RETURN(health, ListenForGrpc({.address = options.health_listen,
                                                       .max_message_bytes = 1024,
                                                       .path_prefix = "/grpc.health."},
                                                      dispatcher));
    }
    return absl::OkStatus();
  }

  absl::Status Renew(const Certificates& certificates) const {
    MILSERVE_RETURN_IF_ERROR(api->Renew(certificates));
    return http ? http->Renew(certificates) : absl::OkStatus();
  }

  // First, so that it stops last.
  std::unique_ptr<Listener> metrics;
  std::unique_ptr<Listener> api;
  std::unique_ptr<Listener> http;
  std::unique_ptr<Listener> health;
};

void Announce(const Options& options, const Listeners& listeners) {
  const auto where = [](const std::unique_ptr<Listener>& server, const char* flag) {
    return server ? server->address() : absl::StrCat("off; ", flag, " HOST:PORT turns it on");
  };
  Log(Level::kInfo, "started",
      {{"version", Version()},
       {"address", listeners.api->address()},
       {"http", where(listeners.http, "--http")},
       {"metrics", where(listeners.metrics, "--metrics-listen")},
       {"health", listeners.health ? listeners.health->address()
                                   : listeners.api->address() +
                                         "; --health-listen HOST:PORT adds a port without TLS"},
       {"role", options.role},
       {"store", options.store}});
  std::cout << "listening on " << listeners.api->address() << "\n";
  if (listeners.http) std::cout << "http on " << listeners.http->address() << "\n";
  if (listeners.metrics) std::cout << "metrics on " << listeners.metrics->address() << "\n";
  if (listeners.health) std::cout << "health on " << listeners.health->address() << "\n";
  std::cout << std::flush;
}

// A thread that hangs, as on a disk that does not answer, must not keep the server from stopping.
// Nothing stored depends on a clean exit.
void ExitAfter(std::chrono::seconds patience) {
  std::thread([patience] {
    std::this_thread::sleep_for(patience);
    Log(Level::kWarning, "stopping without the threads that hang");
    std::this_thread::sleep_for(milliseconds(100));
    std::_Exit(0);
  }).detach();
}

absl::Status Serve(const Options& options, AccessFiles& access, Backend& backend, Workers* workers,
                   const std::function<Order()>& next_order) {
  // Calls are counted from the first, and the metrics read the dispatcher.
  std::unique_ptr<Metrics> metrics;
  Dispatcher::Options dispatch{options.max_requests, options.max_request_bytes,
                               Seconds(options.idle_timeout),
                               std::bind_front(CheckScope, std::cref(backend))};
  if (!options.metrics_listen.empty()) {
    dispatch.observe = [&](const EndedCall& call) { metrics->Observe(call); };
    backend.observe_bag = [&](const ScoredBag& bag) { metrics->Observe(bag); };
  }
  Dispatcher dispatcher(dispatch, AllMethods(options, backend));
  MILSERVE_RETURN_IF_ERROR(access.Install(dispatcher));
  if (!options.metrics_listen.empty()) metrics = Metrics::Create(backend, dispatcher, access);
  const Periodic trim("returning memory", milliseconds(1000), [&, heap = HeapTrimmer()]() mutable {
    heap.Step(dispatcher.admission().reservations());
    return absl::OkStatus();
  });
  Listeners listeners;
  MILSERVE_RETURN_IF_ERROR(
      listeners.Open(options, access.first_certificates(), dispatcher, metrics.get()));
  Announce(options, listeners);

  while (next_order() == Order::kReload)
    access.Reload(dispatcher, std::bind_front(&Listeners::Renew, &listeners));
  Log(Level::kInfo, "stopping");
  backend.draining = true;
  if (workers != nullptr) workers->Stop();
  std::this_thread::sleep_for(Seconds(options.shutdown_delay));
  backend.closed = true;
  dispatcher.Drain(Seconds(options.shutdown_grace));
  ExitAfter(std::chrono::seconds(8));
  return absl::OkStatus();
}

}  // namespace

absl::Status RunNode(const Options& options, const std::function<Order()>& next_order) {
  AccessFiles access(options);
  MILSERVE_RETURN_IF_ERROR(access.Read());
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
  Scheduler scheduler(prediction_pool, options.threads, Seconds(options.stall_timeout));
  Backend backend{store.get(),
                  registry,
                  prediction_pool,
                  scheduler,
                  capacity,
                  options.max_jobs,
                  options.max_dataset_bytes,
                  [workers] {
                    if (workers != nullptr) workers->Wake();
                  }};
  return Serve(options, access, backend, workers, next_order);
}

}  // namespace milserve::server
