#include "core/populations/merging.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "core/base/parallel.h"
#include "core/base/statistics.h"
#include "core/base/status.h"
#include "core/figures/kinds.h"
#include "core/populations/clusters.h"

namespace milserve::populations {
namespace {

struct Finding {
  size_t candidate;
  // In the sample.
  std::vector<uint32_t> members = {};
};

// Clearest first. Most pairs in one tail are the same instances, so the best stands for all.
std::vector<Finding> ListSignificant(const Catalogue& catalogue,
                                     std::span<const Association> found) {
  constexpr size_t kMostFindings = 1200;
  std::vector<size_t> order;
  for (size_t i = 0; i < found.size(); ++i) {
    if (found[i].p_value < kSignificant) order.push_back(i);
  }
  std::ranges::stable_sort(order, {}, [&](size_t i) {
    return std::pair(found[i].p_value, -std::abs(found[i].correlation));
  });
  std::vector<Finding> findings;
  std::set<std::pair<size_t, bool>> tails;
  for (const size_t i : order) {
    if (findings.size() == kMostFindings) break;
    if (i < catalogue.clusters() ||
        tails.emplace(catalogue.AxisOfPair(i), found[i].correlation > 0).second) {
      findings.push_back({i});
    }
  }
  return findings;
}

// Whether most of the smaller lies in the larger. `inside` has a 1 for each of `size` rows.
bool Overlaps(const Finding& one, std::span<const uint8_t> inside, size_t size) {
  const size_t both = std::ranges::count_if(one.members, [&](uint32_t row) { return inside[row]; });
  return 2 * both > std::min(one.members.size(), size);
}

std::vector<uint32_t> Elected(std::span<const Consensus::Voter> voters, const Catalogue& catalogue,
                              Rows rows) {
  constexpr float kQuorum = 0.1F;
  std::vector<float> votes(rows.rows);
  for (const Consensus::Voter& voter : voters) {
    for (const uint32_t row : catalogue.Members(voter.candidate, rows)) votes[row] += voter.weight;
  }
  std::vector<uint32_t> elected;
  for (uint32_t row = 0; row < rows.rows; ++row) {
    if (votes[row] >= kQuorum) elected.push_back(row);
  }
  return elected;
}

// Pearson's chi-squared for each bag, between a part's counts and its share of those that are kept.
double Dispersion(const Matrix& counts, const std::vector<bool>& kept, size_t part) {
  std::vector<double> totals(counts.rows());
  double own = 0;
  for (size_t bag = 0; bag < totals.size(); ++bag) {
    for (size_t k = 0; k < kept.size(); ++k) totals[bag] += kept[k] ? counts.Row(bag)[k] : 0;
    own += counts.Row(bag)[part];
  }
  const double share = own / std::accumulate(totals.begin(), totals.end(), 1e-9);
  Mean dispersion;
  for (size_t bag = 0; bag < totals.size(); ++bag) {
    const double expected = share * totals[bag];
    dispersion.Add(std::pow(counts.Row(bag)[part] - expected, 2) / (expected * (1 - share) + 0.3));
  }
  return *dispersion.Get();
}

}  // namespace

std::vector<uint32_t> Consensus::Members(const Catalogue& catalogue, Rows rows) const {
  const std::vector<uint32_t> elected = Elected(voters, catalogue, rows);
  std::vector<uint32_t> members;
  for (size_t i = 0;
       const uint32_t part : NearestCentres(Matrix::Take(rows, elected).view(), parts)) {
    if (kept[part]) members.push_back(elected[i]);
    ++i;
  }
  return members;
}

void Consensus::CountParts(const Catalogue& catalogue, Rows rows, std::span<float> counts) const {
  for (const uint32_t part :
       NearestCentres(Matrix::Take(rows, Elected(voters, catalogue, rows)).view(), parts))
    ++counts[part];
}

void Consensus::DropStrays(const Matrix& counts) {
  // Chance alone gives 1. In real samples all parts differ by more than chance.
  constexpr double kBeyondChance = 1.8;
  constexpr double kBeyondTheOthers = 1.5;
  for (size_t left = kept.size(); left > std::max<size_t>(kept.size() / 2, 2); --left) {
    std::vector<double> dispersions;
    std::pair<double, size_t> worst;
    for (size_t part = 0; part < kept.size(); ++part) {
      if (kept[part])
        worst = std::max(worst, {dispersions.emplace_back(Dispersion(counts, kept, part)), part});
    }
    if (worst.first < std::max(kBeyondChance, kBeyondTheOthers * Quantile(dispersions, 0.5)))
      return;
    kept[worst.second] = false;
  }
}

absl::StatusOr<std::vector<Consensus>> Merge(const Catalogue& catalogue,
                                             std::span<const Association> found, size_t groups,
                                             Rows sample, size_t most, Progress progress) {
  constexpr size_t kMostVoters = 12;
  constexpr size_t kMostParts = 16;
  std::vector<Finding> left = ListSignificant(catalogue, found);
  MILSERVE_RETURN_IF_ERROR(ParallelFor(left.size(), [&](size_t i) {
    left[i].members = catalogue.Members(left[i].candidate, sample);
    return progress.Check();
  }));
  std::erase_if(left, [](const Finding& one) { return one.members.empty(); });
  // Fisher's z, in standard errors.
  const auto strength = [&](const Finding& one) {
    return std::atanh(0.999 * std::abs(found[one.candidate].correlation)) * std::sqrt(groups);
  };

  std::vector<Consensus> merged;
  while (!left.empty() && merged.size() < most) {
    const Finding leader = left.front();
    Consensus& next = merged.emplace_back(Consensus{found[leader.candidate]});
    std::vector<uint8_t> inside(sample.rows);
    for (const uint32_t row : leader.members) inside[row] = 1;
    std::vector<uint8_t> reached = inside;
    float total = 0;
    for (const Finding& one : left) {
      const Association& own = found[one.candidate];
      // Clusters follow a population's shape better than two thresholds do.
      if (next.voters.size() == kMostVoters || own.output != next.association.output ||
          own.correlation * next.association.correlation < 0 ||
          (one.candidate >= catalogue.clusters() && !next.voters.empty()) ||
          !Overlaps(one, inside, leader.members.size())) {
        continue;
      }
      const auto weight =
          static_cast<float>(std::exp(std::min(strength(one) - strength(leader), 0.0)));
      next.voters.push_back({one.candidate, weight});
      total += weight;
      for (const uint32_t row : one.members) reached[row] = 1;
    }
    for (Consensus::Voter& voter : next.voters) voter.weight /= total;
    // Where no instance has the quorum, the leader speaks alone.
    if (Elected(next.voters, catalogue, sample).empty()) next.voters = {{leader.candidate, 1}};
    const Matrix elected = Matrix::Take(sample, Elected(next.voters, catalogue, sample));
    next.parts = RoughCentres(elected, std::min(kMostParts, elected.rows() / 10 + 1), Random(0));
    next.kept.assign(next.parts.size(), true);
    std::erase_if(left, [&](const Finding& one) {
      return Overlaps(one, inside, leader.members.size()) || Overlaps(one, reached, SIZE_MAX);
    });
  }
  return merged;
}

}  // namespace milserve::populations
