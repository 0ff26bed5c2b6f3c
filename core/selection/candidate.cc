#include "core/selection/candidate.h"

#include <algorithm>
#include <numeric>

#include "core/learners/working_set.h"

namespace milserve {

WorkModel::WorkModel(std::span<const BagView> bags, size_t folds, size_t outputs) : bags_(bags) {
  size_.bags = bags.size();
  for (const BagView& bag : bags) size_.instances += bag.rows();
  size_.rows = WorkingSetSize::Of(bags, bags.front().features()).rows;
  size_.columns = Padded(bags.front().features());
  size_.folds = folds;
  size_.outputs = outputs;
}

Forecast WorkModel::Foresee(const Candidate& candidate) const {
  const PreprocessPlan& plan = candidate.preprocess;
  FitSize size = size_;
  if (plan.components > 0) {
    size.columns = Padded(plan.components);
    size.rows = WorkingSetSize::Of(bags_, plan.components).rows;
  }
  Forecast own = candidate.learner->Foresee(size);
  // Passes over a working set that outgrows the caches wait for memory.
  if (candidate.learner->localizes()) {
    constexpr double kCachedFloats = 3e6;
    const double slowdown = 1 + 0.7 * std::min(size.rows * size.columns / kCachedFloats, 1.0);
    own.validation *= slowdown;
    own.whole *= slowdown;
  }
  const double floats = size_.instances * size_.columns;
  // Of scaling and projecting all instances once.
  const double pass = floats * (kReadSeconds + plan.components * kProductSeconds);
  own.shared["preprocessing"] = {
      pass + 8 * std::min(floats, 4096 * size_.columns) * plan.components * kProductSeconds, 0};
  // Scoring the held-out bags.
  if (candidate.learner->localizes()) {
    own.validation +=
        pass / 2 + size_.instances *
                       (own.model_floats / std::max(size.folds, 1.0) + 300 * size.outputs) * 2 *
                       kProductSeconds;
  }
  Forecast named = own;
  named.shared.clear();
  for (const auto& [name, shared] : own.shared) {
    const std::string key = absl::StrCat(name, "; ", plan.Describe());
    if (!prepared_.contains(key)) named.shared[key] = shared;
  }
  return named;
}

double WorkModel::SecondsOf(const Candidate& candidate) const {
  const Forecast forecast = Foresee(candidate);
  double seconds = size_.folds > 0 ? forecast.validation : forecast.whole;
  for (const auto& [name, shared] : forecast.shared) seconds += shared.seconds;
  return seconds;
}

double WorkModel::Add(const Candidate& candidate) {
  const double seconds = SecondsOf(candidate);
  const Forecast forecast = Foresee(candidate);
  for (const auto& [name, shared] : forecast.shared) {
    prepared_.insert(name);
    kept_floats_ += shared.floats;
  }
  kept_floats_ += 4 * forecast.model_floats + 6 * size_.bags * size_.outputs;
  model_floats_ += forecast.model_floats;
  scratch_floats_.insert(scratch_floats_.end(), std::max<size_t>(size_.folds, 1),
                         forecast.scratch_floats);
  seconds_ += seconds;
  return seconds;
}

WorkModel WorkModel::ForOneOutput() const {
  WorkModel one = *this;
  one.size_.outputs = 1;
  return one;
}

size_t WorkModel::Bytes(size_t threads) const {
  std::vector<double> scratch = scratch_floats_;
  std::ranges::sort(scratch, std::greater());
  scratch.resize(std::min(scratch.size(), threads));
  return sizeof(float) * std::accumulate(scratch.begin(), scratch.end(), kept_floats_);
}

}  // namespace milserve
