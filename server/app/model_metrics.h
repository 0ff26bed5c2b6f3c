#ifndef MILSERVE_SERVER_APP_MODEL_METRICS_H_
#define MILSERVE_SERVER_APP_MODEL_METRICS_H_

#include <prometheus/histogram.h>
#include <prometheus/metric_family.h>

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "server/services/services.h"

namespace milserve::server {

const prometheus::Histogram::BucketBoundaries& LatencyBuckets();

// Series for each of the model versions that were used last. Thread-safe.
class ModelMetrics {
 public:
  void Observe(const v1::ModelId& model, absl::StatusCode code, double seconds);
  void Observe(const ScoredBag& bag);
  // Those of `versions` that serve begin at 0, since Prometheus sees no increase in a series' first
  // sample.
  void Collect(const std::vector<v1::ModelVersion>& versions,
               std::vector<prometheus::MetricFamily>& families) const;

 private:
  struct Series {
    Series();

    uint64_t last_use = 0;
    std::map<absl::StatusCode, double> requests;
    prometheus::Histogram latency;
    double bags = 0;
    double instances = 0;
    double unfamiliar = 0;
    std::map<absl::string_view, double> statuses;
    prometheus::Histogram novelty;
    prometheus::Histogram probabilities;
    prometheus::Histogram values;
    // By class.
    std::vector<double> predicted;
  };

  // Needs the mutex.
  Series& Use(const v1::ModelId& model);

  mutable std::mutex mutex_;
  std::map<std::pair<std::string, uint64_t>, Series> series_;
  uint64_t uses_ = 0;
};

// How many versions are damaged, and for which names an older one stands in.
void CollectDamage(const std::vector<v1::ModelVersion>& versions,
                   std::vector<prometheus::MetricFamily>& families);

}  // namespace milserve::server

#endif  // MILSERVE_SERVER_APP_MODEL_METRICS_H_
