#include "core/selection/mixer.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <utility>

#include "core/base/statistics.h"

namespace milserve {
namespace {

class Mixer {
 public:
  Mixer(std::span<const Validated> candidates, std::span<const double> merits,
        const Syllabus& syllabus, size_t output)
      : candidates_(candidates), merits_(merits), syllabus_(syllabus), output_(output) {}

  std::vector<double> Run(double free_work) const {
    // Below this merit the folds overrate the best candidates by more than the others add, so a
    // smaller mix looks as good there, and does worse on new bags.
    constexpr double kClearMerit = 15;
    // That a cheaper mix may lose.
    constexpr double kLostMerit = 0.5;
    Pool pool(candidates_.size());
    std::iota(pool.begin(), pool.end(), 0);
    Blend blend = BlendOf(pool);
    if (blend.merit < kClearMerit) return blend.shares;

    const double least_merit = blend.merit - kLostMerit;
    Blend cheapest = blend;
    std::vector<ServingCost> tried;
    while (WorkOf(blend.shares) > free_work) {
      const std::optional<ServingCost> cost = Dearest(blend.shares, tried);
      if (!cost) break;
      tried.push_back(*cost);
      Pool rest = pool;
      std::erase_if(rest, [&](size_t i) { return Pays(i, *cost); });
      if (rest.empty()) continue;
      Blend without = BlendOf(rest);
      if (without.merit < least_merit) continue;
      pool = std::move(rest);
      blend = std::move(without);
      if (WorkOf(blend.shares) < WorkOf(cheapest.shares)) cheapest = blend;
    }
    return cheapest.shares;
  }

 private:
  // Positions among the candidates.
  using Pool = std::vector<size_t>;
  struct Blend {
    std::vector<double> shares;
    double merit;
  };

  Blend Judge(std::vector<double> shares) const {
    std::vector<double> mixed(syllabus_.bags());
    for (size_t i = 0; i < shares.size(); ++i) {
      if (shares[i] == 0) continue;
      const std::vector<double>& scores = candidates_[i].held_out[output_].scores;
      const double weight = WeightOf(shares[i], scores);
      for (size_t bag = 0; bag < mixed.size(); ++bag) mixed[bag] += weight * scores[bag];
    }
    return {std::move(shares), syllabus_.Merit(output_, mixed)};
  }

  Blend BlendOf(const Pool& pool) const {
    std::vector<double> merits(candidates_.size(), -HUGE_VAL);
    for (const size_t i : pool) merits[i] = merits_[i];
    // Inner validation is noisy, so candidates this many standard errors behind still count.
    constexpr double kTolerance = 1.25;
    Blend blend = Judge(SharesOf(std::move(merits), kTolerance));
    constexpr int kMostAdded = 3;
    for (int added = 0; added < kMostAdded; ++added) {
      std::optional<Blend> better = WithComplement(blend, pool);
      if (!better) break;
      blend = *std::move(better);
    }
    return blend;
  }

  // A candidate that is weak alone can see what the best ones miss, such as a shifted proportion
  // beside a witness.
  std::optional<Blend> WithComplement(const Blend& blend, const Pool& pool) const {
    constexpr double kShare = 1.0 / 3;
    // In standard errors: of the candidate alone, and of what it adds.
    constexpr double kLeastMerit = 2;
    constexpr double kClearGain = 3;
    std::optional<Blend> best;
    double to_beat = std::hypot(blend.merit, kClearGain);
    for (const size_t i : pool) {
      if (blend.shares[i] > kShare / 3 || merits_[i] < kLeastMerit) continue;
      std::vector<double> shares = blend.shares;
      for (double& share : shares) share *= 1 - kShare;
      shares[i] += kShare;
      Blend with = Judge(std::move(shares));
      if (with.merit <= to_beat) continue;
      to_beat = with.merit;
      best = std::move(with);
    }
    return best;
  }

  bool Pays(size_t candidate, const ServingCost& cost) const {
    return std::ranges::count(candidates_[candidate].costs, cost) > 0;
  }

  // Each only once.
  std::vector<ServingCost> CostsOf(std::span<const double> shares) const {
    std::vector<ServingCost> costs;
    for (size_t i = 0; i < shares.size(); ++i) {
      for (const ServingCost& cost : candidates_[i].costs) {
        if (shares[i] > 0 && std::ranges::count(costs, cost) == 0) costs.push_back(cost);
      }
    }
    return costs;
  }

  double WorkOf(std::span<const double> shares) const {
    double work = 0;
    for (const ServingCost& cost : CostsOf(shares)) work += cost.work;
    return work;
  }

  // The cost whose payers take the most work for their share of the mix.
  std::optional<ServingCost> Dearest(const std::vector<double>& shares,
                                     std::span<const ServingCost> tried) const {
    std::optional<ServingCost> dearest;
    double highest = 0;
    for (const ServingCost& cost : CostsOf(shares)) {
      if (std::ranges::count(tried, cost) > 0) continue;
      std::vector<double> others = shares;
      double share = 0;
      for (size_t i = 0; i < shares.size(); ++i) {
        if (Pays(i, cost)) share += std::exchange(others[i], 0);
      }
      const double price = (WorkOf(shares) - WorkOf(others)) / share;
      if (price <= highest) continue;
      highest = price;
      dearest = cost;
    }
    return dearest;
  }

  std::span<const Validated> candidates_;
  std::span<const double> merits_;
  const Syllabus& syllabus_;
  size_t output_;
};

}  // namespace

std::vector<double> SharesOf(std::vector<double> merits, double tolerance) {
  // Lighter members would cost as much to serve as the others, and change little.
  constexpr double kLeastWeight = 0.15;
  std::vector<double> shares = BellWeights(std::move(merits), tolerance);
  std::ranges::replace_if(shares, [](double weight) { return weight < kLeastWeight; }, 0);
  const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
  for (double& share : shares) share /= total;
  return shares;
}

double WeightOf(double share, std::span<const double> scores) {
  // A member that hardly varies has learned nothing, and must not be magnified.
  constexpr double kLeastSpread = 0.01;
  return share / std::max(DeviationOf(scores), kLeastSpread);
}

std::vector<double> MixOutput(std::span<const Validated> candidates, std::span<const double> merits,
                              const Syllabus& syllabus, size_t output, size_t features) {
  if (candidates.empty()) return {};
  // Multiplications for each instance that need no excuse. Wide features come in large bags.
  const double free_work = std::min(1e5, 5e7 / features);
  return Mixer(candidates, merits, syllabus, output).Run(free_work);
}

}  // namespace milserve
