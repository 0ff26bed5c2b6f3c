#include "server/app/model_metrics.h"

#include <algorithm>

namespace milserve::server {
namespace {

using prometheus::ClientMetric;
using prometheus::MetricFamily;
using prometheus::MetricType;
using Buckets = prometheus::Histogram::BucketBoundaries;
using Labels = std::vector<ClientMetric::Label>;

constexpr size_t kMostVersions = 100;
constexpr size_t kMostClasses = 20;

// A family's type says which of the two values is shown.
ClientMetric Sample(double value, Labels labels, const Labels& more = {}) {
  ClientMetric sample;
  sample.counter.value = sample.gauge.value = value;
  sample.label = std::move(labels);
  sample.label.insert(sample.label.end(), more.begin(), more.end());
  return sample;
}

void AddHistogram(const prometheus::Histogram& histogram, const Labels& labels,
                  MetricFamily& family) {
  ClientMetric sample = histogram.Collect();
  sample.label = labels;
  if (sample.histogram.sample_count > 0) family.metric.push_back(std::move(sample));
}

}  // namespace

const Buckets& LatencyBuckets() {
  static const Buckets kSeconds = {1e-4, 3e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100};
  return kSeconds;
}

ModelMetrics::Series::Series()
    : latency(LatencyBuckets()),
      novelty(Buckets{0.25, 0.5, 0.75, 0.9, 0.97, 0.99}),
      probabilities(Buckets{0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9}),
      values(Buckets{-100, -30, -10, -3, -1, -0.3, 0, 0.3, 1, 3, 10, 30, 100, 300, 1e3, 1e4}) {}

ModelMetrics::Series& ModelMetrics::Use(const v1::ModelId& model) {
  Series& series = series_[{model.name(), model.version()}];
  series.last_use = ++uses_;
  if (series_.size() > kMostVersions) {
    series_.erase(
        std::ranges::min_element(series_, {}, [](const auto& one) { return one.second.last_use; }));
  }
  return series;
}

void ModelMetrics::Observe(const v1::ModelId& model, absl::StatusCode code, double seconds) {
  const std::lock_guard lock(mutex_);
  Series& series = Use(model);
  ++series.requests[code];
  series.latency.Observe(seconds);
}

void ModelMetrics::Observe(const ScoredBag& bag) {
  const std::lock_guard lock(mutex_);
  Series& series = Use(bag.served.id);
  ++series.bags;
  series.instances += bag.rows;
  series.unfamiliar += bag.familiar ? 0 : 1;
  if (bag.answer == nullptr) {
    ++series.statuses["refused"];
    return;
  }
  const Prediction& answer = *bag.answer;
  if (answer.novelty) {
    ++series.statuses[answer.status];
    series.novelty.Observe(*answer.novelty);
  }
  if (answer.probabilities.empty())
    return series.values.Observe(answer.value.value_or(answer.risk.value_or(0)));
  const size_t classes = answer.probabilities.size();
  const bool exclusive = answer.labels.empty();
  series.probabilities.Observe(exclusive && classes == 2 ? answer.probabilities[1]
                                                         : std::ranges::max(answer.probabilities));
  series.predicted.resize(std::min(classes, kMostClasses + 1));
  for (size_t i = 0; i < classes; ++i) {
    if (exclusive ? i == answer.label : answer.labels[i])
      ++series.predicted[std::min(i, kMostClasses)];
  }
}

void ModelMetrics::Collect(const std::vector<v1::ModelVersion>& versions,
                           std::vector<MetricFamily>& families) const {
  const auto family = [](const char* name, MetricType type, const char* help) {
    return MetricFamily{absl::StrCat("milserve_model_", name), help, type, {}};
  };
  std::array all = {
      family("requests_total", MetricType::Counter, "Prediction calls that have ended."),
      family("request_duration_seconds", MetricType::Histogram, "From arrival to answer."),
      family("bags_total", MetricType::Counter, "Bags that were scored."),
      family("instances_total", MetricType::Counter, "Instances in those bags."),
      family("unfamiliar_bags_total", MetricType::Counter,
             "Bags far from the training data, or with a feature out of range."),
      family("status_total", MetricType::Counter, "Scored bags by status, or refused."),
      family("novelty", MetricType::Histogram,
             "The share of held-out training bags that were less unusual."),
      family("answers", MetricType::Histogram,
             "The probability of the positive class of two, or else the highest."),
      family("values", MetricType::Histogram, "Predicted measurements or risks."),
      family("predicted_total", MetricType::Counter, "Answers by class, counted from 0.")};
  auto& [requests, latency, bags, instances, unfamiliar, statuses, novelty, answers, values,
         predicted] = all;
  const std::lock_guard lock(mutex_);
  for (const auto& [model, series] : series_) {
    const Labels labels = {{"model", model.first}, {"version", absl::StrCat(model.second)}};
    for (const auto& [code, count] : series.requests)
      requests.metric.push_back(Sample(count, {{"code", absl::StatusCodeToString(code)}}, labels));
    AddHistogram(series.latency, labels, latency);
    bags.metric.push_back(Sample(series.bags, labels));
    instances.metric.push_back(Sample(series.instances, labels));
    unfamiliar.metric.push_back(Sample(series.unfamiliar, labels));
    for (const auto& [status, count] : series.statuses)
      statuses.metric.push_back(Sample(count, {{"status", std::string(status)}}, labels));
    AddHistogram(series.novelty, labels, novelty);
    AddHistogram(series.probabilities, labels, answers);
    AddHistogram(series.values, labels, values);
    for (size_t i = 0; i < series.predicted.size(); ++i) {
      predicted.metric.push_back(Sample(
          series.predicted[i], {{"class", i < kMostClasses ? absl::StrCat(i) : "other"}}, labels));
    }
  }
  for (const v1::ModelVersion& version : versions) {
    const v1::ModelId& id = version.id();
    if (bags.metric.size() == kMostVersions) break;
    if (!version.serving() || series_.contains({id.name(), id.version()})) continue;
    for (MetricFamily* counter : {&bags, &instances, &unfamiliar}) {
      counter->metric.push_back(
          Sample(0, {{"model", id.name()}, {"version", absl::StrCat(id.version())}}));
    }
  }
  std::ranges::copy_if(all, std::back_inserter(families),
                       [](const MetricFamily& one) { return !one.metric.empty(); });
}

void CollectDamage(const std::vector<v1::ModelVersion>& versions,
                   std::vector<MetricFamily>& families) {
  MetricFamily fallback{"milserve_model_fallback",
                        "Present while an older version serves because the newest is damaged.",
                        MetricType::Gauge,
                        {}};
  double damaged = 0;
  for (const v1::ModelVersion& version : versions) {
    damaged += version.error().empty() ? 0 : 1;
    if (version.stands_in_for() != 0 && fallback.metric.size() < kMostVersions)
      fallback.metric.push_back(Sample(1, {{"model", version.id().name()}}));
  }
  if (!fallback.metric.empty()) families.push_back(std::move(fallback));
  families.push_back({"milserve_models_damaged",
                      "Model versions that this server could not load.",
                      MetricType::Gauge,
                      {Sample(damaged, {})}});
}

}  // namespace milserve::server
