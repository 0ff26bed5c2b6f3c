#include "client/report/answers.h"

#include <algorithm>
#include <cmath>

#include "client/report/message_json.h"

namespace milserve::client {

void WriteOutcome(const v1::Outcome& outcome, const Classes& classes, JsonWriter& json) {
  const TaskKind& task = TaskOf(outcome);
  json.Field("task", TaskName(outcome.task()));
  if (!task.number() && !task.timed()) json.Key("classes").Values(classes);
  if (task.one_class() && classes.size() == 2) json.Field("positive_class", classes[1]);
  if (!task.one_class()) json.Key("outcome").Values(outcome.names());
  if (task.timed()) json.Field("event_meaning", outcome.event_meaning());
}

void WriteAnswer(const v1::BagPrediction& bag, const Classes& classes, JsonWriter& json) {
  json.Field("bag_id", bag.bag_id());
  if (bag.has_error()) {
    json.Field("code", bag.error().code()).Field("error", bag.error().message());
    return;
  }
  if (bag.has_value()) {
    json.Field("value", bag.value()).Key("interval").Values(bag.interval());
  } else if (bag.has_risk()) {
    auto time = bag.survival_times().begin();
    json.Field("risk", bag.risk())
        .Field("risk_group", bag.risk_group())
        .Key("survival")
        .Objects(bag.survival(),
                 [&](double chance) { json.Field("time", *time++).Field("probability", chance); });
    if (const std::optional<double> median = MedianTime(bag)) json.Field("median_time", *median);
  } else {
    bag.label().empty() ? json.Key("labels").Values(bag.labels())
                        : json.Field("label", bag.label());
    json.Key("probabilities").Object([&] {
      for (int i = 0; i < classes.size(); ++i) json.Field(classes[i], bag.probabilities(i));
    });
  }
  if (bag.has_novelty()) json.Field("novelty", bag.novelty()).Field("status", bag.status());
  if (!bag.possible().empty()) json.Key("possible").Values(bag.possible());
  if (bag.imputed() > 0) json.Field("imputed", bag.imputed());
  json.Key("warnings").Values(bag.warnings());
}

std::vector<double> Horizons(const v1::BagPrediction& bag) {
  constexpr int kMostHorizons = 6;
  if (bag.survival_times().empty()) return {};
  const double last = *bag.survival_times().rbegin();
  if (!(last > 1e-100 && last < 1e100)) return {last};
  // Dividing by a power of ten gives 0.3, where multiplying would give 0.30000000000000004.
  const double exponent = std::floor(std::log10(last)) - 1;
  const double power = std::pow(10, std::abs(exponent));
  std::vector<double> times;
  for (const int step : {2, 5, 10, 20}) {
    times.clear();
    for (int units = step; times.size() <= kMostHorizons; units += step) {
      const double time = exponent < 0 ? units / power : units * power;
      if (time > last) return times;
      times.push_back(time);
    }
  }
  return times;
}

double SurvivalAt(const v1::BagPrediction& bag, double time) {
  const auto& times = bag.survival_times();
  const int passed = std::ranges::upper_bound(times, time) - times.begin();
  return passed == 0 ? 1 : bag.survival(passed - 1);
}

std::optional<double> MedianTime(const v1::BagPrediction& bag) {
  for (int i = 0; i < bag.survival_size(); ++i) {
    if (bag.survival(i) <= 0.5) return bag.survival_times(i);
  }
  return std::nullopt;
}

}  // namespace milserve::client
