#include "core/selection/candidate.h"

#include <algorithm>

#include "core/selection/working_set.h"

namespace milserve {
namespace {

// Seconds for a multiply-add in a matrix product, and for a float read from memory.
constexpr double kProduct = 2.5e-11;
constexpr double kRead = 5e-10;

}  // namespace

std::vector<PreprocessPlan> PlansOf(const CandidateTable& table) {
  std::vector<PreprocessPlan> plans;
  for (const std::vector<Candidate>& candidates : table) {
    for (const Candidate& candidate : candidates) {
      if (std::ranges::count(plans, candidate.preprocess) == 0)
        plans.push_back(candidate.preprocess);
    }
  }
  return plans;
}

WorkModel::WorkModel(std::span<const BagView> bags) {
  const WorkingSetSize working = WorkingSetSize::Of(bags, bags.front().features());
  size_.bags = bags.size();
  size_.rows = working.rows;
  size_.columns = Padded(bags.front().features());
  complete_ = working.complete;
  for (const BagView& bag : bags) instances_ += bag.rows();
}

FitSize WorkModel::SizeUnder(const PreprocessPlan& plan) const {
  FitSize size = size_;
  if (plan.components > 0) size.columns = Padded(plan.components);
  return size;
}

double WorkModel::OfFit(const Candidate& candidate) const {
  return candidate.learner->Work(SizeUnder(candidate.preprocess));
}

double WorkModel::OfPreparation(const CandidateTable& table) const {
  constexpr double kIterations = 20;
  const double floats = instances_ * size_.columns;
  double work = floats * kRead;
  for (const PreprocessPlan& plan : PlansOf(table)) {
    const FitSize size = SizeUnder(plan);
    const double sampled = std::min({size.rows * size.columns, 2e4 * size.columns, 8e6});
    work += floats * (complete_ ? 2 * kRead : 3 * kRead + 128 * kProduct);
    work += (floats + 20 * sampled) * plan.components * kProduct;
    for (size_t score = 0; score < table.size(); ++score) {
      bool ranks = false;
      for (const Candidate& candidate : table[score]) {
        if (candidate.preprocess != plan) continue;
        const StartPlan start = candidate.learner->start();
        ranks |= start.witnesses > 0;
        if (score == 0) work += sampled * start.centres * start.restarts * kIterations * kProduct;
        if (!complete_) work += floats * (kRead / 4 + candidate.learner->points() * kProduct);
      }
      if (!ranks) continue;
      work += WitnessTrials(size.rows, size.columns) *
              (size.rows * size.columns * kProduct + std::min(size.bags, 2000.0) * 2e-8);
    }
  }
  return work;
}

double WorkModel::Total(const CandidateTable& table) const {
  double work = OfPreparation(table);
  for (const std::vector<Candidate>& candidates : table) {
    for (const Candidate& candidate : candidates) work += OfFit(candidate);
  }
  return work;
}

size_t WorkModel::ModelFloats(const CandidateTable& table) const {
  size_t floats = 0;
  for (const std::vector<Candidate>& candidates : table) {
    for (const Candidate& candidate : candidates) {
      floats += candidate.learner->points() * SizeUnder(candidate.preprocess).columns;
    }
  }
  return floats;
}

size_t WorkModel::Bytes(const CandidateTable& table, size_t threads) const {
  double most_points = 0;
  double stages = 0;
  for (const std::vector<Candidate>& candidates : table) {
    for (const Candidate& candidate : candidates) {
      const Learner& learner = *candidate.learner;
      most_points =
          std::max<double>({most_points, 1.0 * learner.points(), 1.0 * learner.start().centres});
      stages += learner.searches_stages() ? learner.points() : 1;
    }
  }
  const double working_set = size_.rows * size_.columns;
  // A complete working set may be held once for each of five inner folds.
  const double working_sets = working_set * (complete_ ? std::min<size_t>(threads, 5) : 1);
  const double per_thread =
      std::min(working_set, 16e6) + most_points * (4 * size_.bags + 40 * size_.columns);
  const double pooled = complete_ ? 0 : 3 * size_.bags * ModelFloats(table) / size_.columns;
  return sizeof(float) * (working_sets + threads * per_thread + pooled + 4 * stages * size_.bags +
                          6.0 * ModelFloats(table));
}

}  // namespace milserve
