#include "server/app/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/exposer.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"

namespace milserve::server {
namespace {

// Reads the gauges when it is scraped.
class Collector final : public prometheus::Collectable {
 public:
  Collector(const Backend& backend, const Admission& admission)
      : backend_(backend), admission_(admission) {}

  void ObserveCall(const std::string& method, absl::StatusCode code, double seconds) {
    static const prometheus::Histogram::BucketBoundaries kSeconds = {
        1e-4, 3e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100};
    calls_.Add({{"method", method}, {"code", absl::StatusCodeToString(code)}}).Increment();
    latency_.Add({{"method", method}}, kSeconds).Observe(seconds);
  }

  std::vector<prometheus::MetricFamily> Collect() const override {
    constexpr std::array<const char*, kLanes> kLaneNames = {"predict", "manage", "watch",
                                                            "health_watch", "probe"};
    for (size_t lane = 0; lane < kLanes; ++lane)
      admitted_.Add({{"lane", kLaneNames[lane]}}).Set(admission_.calls(static_cast<Lane>(lane)));
    bytes_.Set(admission_.bytes());
    waiting_.Set(backend_.prediction_pool.waiting());
    models_.Set(backend_.registry.CountLoaded());
    if (backend_.store != nullptr) CountJobs();
    return registry_.Collect();
  }

 private:
  void CountJobs() const {
    const absl::StatusOr<JobStore::Counts> counts = backend_.store->jobs().Count();
    database_up_.Add({}).Set(counts.ok());
    for (int state = v1::JOB_STATE_QUEUED; counts.ok() && state <= v1::JobState_MAX; ++state) {
      const std::string name =
          absl::AsciiStrToLower(absl::StripPrefix(v1::JobState_Name(state), "JOB_STATE_"));
      jobs_.Add({{"state", name}}).Set((*counts)[state]);
    }
  }

  prometheus::Family<prometheus::Gauge>& Gauges(const char* name, const char* help) {
    return prometheus::BuildGauge().Name(name).Help(help).Register(registry_);
  }

  const Backend& backend_;
  const Admission& admission_;
  prometheus::Registry registry_;
  prometheus::Family<prometheus::Counter>& calls_ = prometheus::BuildCounter()
                                                        .Name("milserve_requests_total")
                                                        .Help("Calls that have ended.")
                                                        .Register(registry_);
  prometheus::Family<prometheus::Histogram>& latency_ =
      prometheus::BuildHistogram()
          .Name("milserve_request_duration_seconds")
          .Help("From a call's arrival to its answer.")
          .Register(registry_);
  prometheus::Family<prometheus::Gauge>& admitted_ =
      Gauges("milserve_requests_in_progress", "Calls that were admitted and have not ended.");
  prometheus::Family<prometheus::Gauge>& jobs_ =
      Gauges("milserve_jobs", "Jobs in the store, over all nodes.");
  prometheus::Family<prometheus::Gauge>& database_up_ =
      Gauges("milserve_database_up", "Whether the database answered this scrape.");
  prometheus::Gauge& bytes_ =
      Gauges("milserve_request_bytes", "Memory that admitted calls hold.").Add({});
  prometheus::Gauge& waiting_ =
      Gauges("milserve_predictions_queued", "Predictions that wait for a thread.").Add({});
  prometheus::Gauge& models_ =
      Gauges("milserve_models_loaded", "Model versions in memory.").Add({});
};

class HttpMetrics final : public Metrics {
 public:
  HttpMetrics(const std::string& address, const Backend& backend, const Admission& admission)
      : collector_(std::make_shared<Collector>(backend, admission)),
        exposer_({"listening_ports", address, "num_threads", "2", "request_timeout_ms", "5000"}) {
    exposer_.RegisterCollectable(collector_);
  }

  void ObserveCall(const std::string& method, absl::StatusCode code, double seconds) override {
    collector_->ObserveCall(method, code, seconds);
  }
  int port() const override { return exposer_.GetListeningPorts().front(); }

 private:
  std::shared_ptr<Collector> collector_;
  prometheus::Exposer exposer_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Metrics>> Metrics::Start(const std::string& address,
                                                        const Backend& backend,
                                                        const Admission& admission) {
  try {
    return std::make_unique<HttpMetrics>(address, backend, admission);
  } catch (const std::exception&) {
    return absl::UnavailableError(absl::StrCat("cannot serve metrics on ", address,
                                               ": the address is in use or not this machine's"));
  }
}

}  // namespace milserve::server
