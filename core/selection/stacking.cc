#include "core/selection/stacking.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/base/statistics.h"
#include "core/learners/learner.h"

namespace milserve {
namespace {

// With mean 0 and, without ties, deviation 1.
std::vector<double> StandardRanks(std::span<const double> scores) {
  std::vector<double> sorted(scores.begin(), scores.end());
  std::ranges::sort(sorted);
  std::vector<double> ranks;
  ranks.reserve(scores.size());
  for (const double score : scores) {
    const auto equal = std::ranges::equal_range(sorted, score);
    const double middle = (equal.begin() - sorted.begin()) + equal.size() / 2.0;
    ranks.push_back(std::sqrt(12) * (middle / sorted.size() - 0.5));
  }
  return ranks;
}

// Sums of products over some bags. A bag's row has the columns, then the response, then 1.
class Moments {
 public:
  explicit Moments(size_t columns) : size_(columns + 2), sums_(size_ * size_), by_ranks_(columns) {}

  void Add(std::span<const double> row, std::span<const double> ranks, double weight) {
    for (size_t i = 0; i < size_; ++i) {
      for (size_t k = 0; k < size_; ++k) sums_[i * size_ + k] += weight * row[i] * row[k];
    }
    for (size_t k = 0; k < ranks.size(); ++k) by_ranks_[k] += ranks[k] * row[ranks.size()];
  }

  void Add(const Moments& other) {
    std::ranges::transform(sums_, other.sums_, sums_.begin(), std::plus());
    std::ranges::transform(by_ranks_, other.by_ranks_, by_ranks_.begin(), std::plus());
  }

  // Between a column's ranks and the response.
  double Correlation(size_t k) const { return by_ranks_[k] / std::max(sums_.back(), 1.0); }

  // About the means.
  double Product(size_t i, size_t k) const {
    const double* const totals = &sums_[(size_ - 1) * size_];
    return sums_[i * size_ + k] - totals[i] * totals[k] / std::max(totals[size_ - 1], 1.0);
  }

 private:
  size_t size_;
  std::vector<double> sums_;
  std::vector<double> by_ranks_;
};

// Scaled to add up to 1. Lighter members would cost as much to serve as the others, and change
// little.
std::vector<double> WithoutLight(std::vector<double> shares) {
  const double least = 0.1 * std::ranges::max(shares);
  std::ranges::replace_if(shares, [&](double share) { return share < least; }, 0);
  const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
  for (double& share : shares) share /= total;
  return shares;
}

std::vector<double> SharesFrom(const Moments& moments, std::span<const Column> columns) {
  // In bags, where the best column explains half of the response.
  constexpr double kPenalty = 10;
  constexpr double kAveragedLead = 3;
  constexpr int kSweeps = 200;
  const size_t count = columns.size();
  std::vector<double> correlations(count);
  for (size_t k = 0; k < count; ++k) correlations[k] = moments.Correlation(k);
  const auto best = std::ranges::max_element(correlations);
  std::vector<double> shares(count);
  const double explained = std::min(*best * *best, 0.999);
  std::vector<double> penalties(count, HUGE_VAL);
  for (size_t k = 0; k < count; ++k) {
    if (correlations[k] <= 0) continue;
    penalties[k] = kPenalty * (1 - explained) / std::max(explained, 0.05) *
                   std::pow(*best / correlations[k], 3) * (columns[k].averaged ? 1 : kAveragedLead);
  }
  for (int sweep = 0; sweep < kSweeps; ++sweep) {
    for (size_t k = 0; k < count; ++k) {
      double unexplained = moments.Product(k, count);
      for (size_t i = 0; i < count; ++i)
        unexplained -= i == k ? 0 : shares[i] * moments.Product(k, i);
      shares[k] = std::max(unexplained, 0.0) / (moments.Product(k, k) + penalties[k]);
    }
  }
  if (std::ranges::max(shares) == 0) shares[best - correlations.begin()] = 1;
  return WithoutLight(std::move(shares));
}

// Each of many classes has too few bags for a regression. So the columns count by how far each
// alone lowers the loss.
std::vector<double> SharesByMerit(std::span<const Column> columns, const Syllabus& syllabus,
                                  size_t output) {
  // In standard errors.
  constexpr double kTolerance = 1.25;
  std::vector<double> merits(columns.size());
  for (size_t k = 0; k < merits.size(); ++k) merits[k] = syllabus.Merit(output, columns[k].scores);
  return WithoutLight(BellWeights(std::move(merits), kTolerance));
}

}  // namespace

Stacking Stack(std::span<const Column> columns, const Syllabus& syllabus, size_t output) {
  // A member that hardly varies has learned nothing, and must not be magnified.
  constexpr double kLeastSpread = 0.01;
  if (columns.empty()) return {};
  std::vector<double> means;
  std::vector<double> spreads;
  for (const Column& column : columns) {
    means.push_back(MeanOf(column.scores));
    spreads.push_back(std::max(DeviationOf(column.scores), kLeastSpread));
  }
  const auto row_of = [&](size_t bag) {
    std::vector<double> row(columns.size() + 2, 1);
    for (size_t k = 0; k < columns.size(); ++k)
      row[k] = (columns[k].scores[bag] - means[k]) / spreads[k];
    row[columns.size()] = syllabus.response(output)[bag];
    return row;
  };
  std::vector<std::vector<double>> ranks;
  ranks.reserve(columns.size());
  for (const Column& column : columns) ranks.push_back(StandardRanks(column.scores));
  // A rare class counts as much as the rest, or the columns that are flat for the rest would win.
  const ObjectivePtr objective = syllabus.MakeObjective(syllabus.whole(), output);
  const double known = syllabus.CountKnown(output);
  std::vector<Moments> held_out(syllabus.folds(), Moments(columns.size()));
  for (size_t fold = 0; fold < held_out.size(); ++fold) {
    for (const uint32_t bag : syllabus.held_out(fold)) {
      if (!syllabus.known(output)[bag]) continue;
      std::vector<double> own_ranks(columns.size());
      for (size_t k = 0; k < columns.size(); ++k) own_ranks[k] = ranks[k][bag];
      // Halfway to its rank, so that a few far scores do not discredit a column that ranks well.
      std::vector<double> row = row_of(bag);
      for (size_t k = 0; k < columns.size(); ++k) row[k] = (row[k] + own_ranks[k]) / 2;
      held_out[fold].Add(row, own_ranks, objective->weights()[bag] * known);
    }
  }
  const bool few = ProblemShape{0, syllabus.outputs()}.few_outputs();
  const std::vector<double> by_merit =
      few ? std::vector<double>() : SharesByMerit(columns, syllabus, output);
  const auto shares_without = [&](size_t left_out) {
    if (!few) return std::vector(by_merit);
    Moments moments(columns.size());
    for (size_t fold = 0; fold < held_out.size(); ++fold) {
      if (fold != left_out) moments.Add(held_out[fold]);
    }
    return SharesFrom(moments, columns);
  };
  Stacking stacking{.shares = shares_without(syllabus.whole()),
                    .scores = std::vector<double>(syllabus.bags())};
  std::ranges::transform(stacking.shares, spreads, std::back_inserter(stacking.weights),
                         std::divides());
  const double centre =
      std::inner_product(means.begin(), means.end(), stacking.weights.begin(), 0.0);
  for (size_t fold = 0; fold < held_out.size(); ++fold) {
    const std::vector<double> shares = shares_without(fold);
    for (const uint32_t bag : syllabus.held_out(fold)) {
      stacking.scores[bag] =
          std::inner_product(shares.begin(), shares.end(), row_of(bag).begin(), centre);
    }
  }
  stacking.ranking = syllabus.Correlate(output, StandardRanks(stacking.scores)) *
                     std::sqrt(syllabus.CountKnown(output));
  return stacking;
}

}  // namespace milserve
