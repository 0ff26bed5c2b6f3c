#include "core/evaluation/chance.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "Eigen/Core"
#include "core/base/distributions.h"
#include "core/base/statistics.h"
#include "core/evaluation/metrics.h"

namespace milserve {
namespace {

// From 0 to 1.
std::vector<double> RelativeRanks(std::vector<double> values) {
  const std::vector<uint32_t> once(values.size(), 1);
  std::vector<double> ranks = Ranks(std::move(values)).Measure(once);
  for (double& rank : ranks) rank /= ranks.size();
  return ranks;
}

// The positions of each unit's predictions.
using Units = std::vector<std::vector<uint32_t>>;

Units GroupsIn(const Predictions& predictions) {
  std::map<uint32_t, std::vector<uint32_t>> groups;
  for (uint32_t i = 0; i < predictions.size(); ++i) groups[predictions[i]->group()].push_back(i);
  Units units;
  units.reserve(groups.size());
  for (auto& [group, positions] : groups) units.push_back(std::move(positions));
  return units;
}

// A row for each prediction, and a column for each output.
struct RankPairs {
  RankPairs(const Targets& targets, const Predictions& predictions, const Units& units)
      : contrasts(predictions.size(), targets.outputs()),
        ranks(contrasts.rows(), contrasts.cols()) {
    // Between counting each bag and counting each unit once.
    std::vector<double> weights(predictions.size());
    for (const auto& unit : units) {
      for (const uint32_t i : unit) weights[i] = 1 / std::sqrt(unit.size());
    }
    const BagIndexes bags = BagsOf(predictions);
    for (size_t output = 0; output < targets.outputs(); ++output) {
      const std::vector<double> responses = RankResponses(targets, output, bags);
      std::vector<double> scores(bags.size());
      Mean centre;
      for (size_t i = 0; i < bags.size(); ++i) {
        scores[i] = ScoreOf(*predictions[i], output);
        if (!std::isnan(responses[i])) centre.Add(responses[i], weights[i]);
      }
      scores = RelativeRanks(std::move(scores));
      for (size_t i = 0; i < bags.size(); ++i) {
        ranks(i, output) = scores[i];
        contrasts(i, output) =
            std::isnan(responses[i]) ? 0 : weights[i] * (responses[i] - *centre.Get());
      }
    }
  }

  // Each column adds up to 0.
  Eigen::MatrixXd contrasts;
  Eigen::MatrixXd ranks;
};

// The sum of contrasts times ranks, and its variance if the ranks know nothing of the outcome but
// have a part that a unit's bags share. For units of one bag that is the variance under
// permutation.
struct RankSum {
  void Add(const Targets& targets, const Predictions& predictions, const Units& units) {
    if (units.size() < 2) return;
    auto [contrasts, ranks] = RankPairs(targets, predictions, units);
    sum += contrasts.cwiseProduct(ranks).sum();
    own_variance += contrasts.squaredNorm();
    Eigen::MatrixXd totals(units.size(), ranks.cols());
    Eigen::MatrixXd means(units.size(), ranks.cols());
    Mean inverse_size;
    for (size_t i = 0; i < units.size(); ++i) {
      totals.row(i) = contrasts(units[i], Eigen::all).colwise().sum();
      means.row(i) = ranks(units[i], Eigen::all).colwise().mean();
      for (const uint32_t position : units[i]) ranks.row(position) -= means.row(i);
      inverse_size.Add(1.0 / units[i].size());
    }
    const Eigen::RowVectorXd centre = means.colwise().mean();
    means.rowwise() -= centre;
    const Eigen::MatrixXd within =
        ranks.transpose() * ranks / std::max<double>(predictions.size() - units.size(), 1);
    const Eigen::MatrixXd between =
        means.transpose() * means / (units.size() - 1.0) - *inverse_size.Get() * within;
    const double shared = std::max((totals.transpose() * totals).cwiseProduct(between).sum(), 0.0);
    variance += (contrasts.transpose() * contrasts).cwiseProduct(within).sum() + shared;
    if (predictions.size() > units.size()) doubt += shared * shared / (units.size() - 1.0);
  }
  // Of a standard normal value. The shared part is known only as well as the units allow.
  double Deviations(size_t folds) const {
    if (!(variance > 1e-12)) return 0;
    const double t = sum / std::sqrt(TrainingFactor(folds, 0) * variance);
    // Wallace's approximation, with Satterthwaite's degrees of freedom.
    const double freedom = variance * variance / (doubt + 1e-9 * variance * variance);
    return std::copysign(
        (8 * freedom + 1) / (8 * freedom + 3) * std::sqrt(freedom * std::log1p(t * t / freedom)),
        t);
  }
  bool outcome_varies() const { return own_variance > 1e-12; }

  double sum = 0;
  double variance = 0;
  double doubt = 0;
  double own_variance = 0;
};

// In standard deviations.
std::optional<double> StatisticOf(const Targets& targets, std::span<const Predictions> folds) {
  const Predictions all = Pool(folds);
  if (GroupsIn(all).size() < kLeastGroups) return std::nullopt;
  RankSum test;
  for (const Predictions& fold : folds) test.Add(targets, fold, GroupsIn(fold));
  if (!test.outcome_varies() && folds.size() >= kLeastGroups) {
    // Each fold has one outcome or one group, so the folds are compared with each other.
    Units units(folds.size());
    for (uint32_t fold = 0, next = 0; fold < folds.size(); ++fold) {
      for (size_t i = 0; i < folds[fold].size(); ++i) units[fold].push_back(next++);
    }
    test.Add(targets, all, units);
  }
  if (!test.outcome_varies()) return std::nullopt;
  return test.Deviations(folds.size());
}

}  // namespace

std::vector<double> RankResponses(const Targets& targets, size_t output,
                                  std::span<const uint32_t> bags) {
  if (targets.yes_or_no()) return targets.Values(output, bags);
  if (TaskOf(targets).timed()) return LogRankScores(targets.Times(bags));
  return RelativeRanks(targets.Values(output, bags));
}

std::optional<double> ChancePValue(const Targets& targets, const Folds& folds) {
  // The mean of the repeats' statistics varies no more than one of them.
  Mean statistic;
  for (const auto repeat : RepeatsOf(folds)) statistic.Add(StatisticOf(targets, repeat));
  if (!statistic.Get()) return std::nullopt;
  return std::max(NormalAbove(*statistic.Get()), 1e-300);
}

}  // namespace milserve
