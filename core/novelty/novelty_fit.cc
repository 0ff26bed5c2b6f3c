#include "core/novelty/novelty_fit.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/base/numbers.h"
#include "core/base/parallel.h"
#include "core/base/statistics.h"
#include "core/base/status.h"
#include "core/kernels/distances.h"
#include "core/novelty/novelty_scale.h"
#include "core/preprocess/pca.h"

namespace milserve {
namespace {

// Differences smaller than these are never unusual, however alike the training bags are.
constexpr double kLeastDistanceDeviation = 0.15;
constexpr double kLeastRadiusDeviation = 0.04;

// A bounded sample of some bags, in folds of whole groups.
class ProfiledBags {
 public:
  static absl::StatusOr<ProfiledBags> Create(const DataSet& data, std::span<const uint32_t> bags,
                                             Progress progress) {
    ProfiledBags made;
    const size_t most = std::clamp<size_t>((size_t{4} << 20) / data.features(), 128, 2048);
    for (const uint32_t i : Random(1).Sample(bags.size(), most)) made.bags.push_back(bags[i]);
    made.profiles.resize(made.bags.size());
    MILSERVE_RETURN_IF_ERROR(ParallelForMany(made.bags.size(), [&](size_t i) {
      made.profiles[i] = ProfileOf(data.bag(made.bags[i]).instances);
      return progress.Check();
    }));
    // More folds make each scale more like the final one, which matters less with many bags.
    made.groups = data.CountGroups(made.bags);
    made.folds = std::clamp<size_t>(made.groups, 2, made.groups > 1000 ? 4 : 10);
    std::map<uint32_t, size_t> of_group;
    for (const uint32_t bag : made.bags) {
      const uint32_t group = made.groups > 1 ? data.group(bag) : bag;
      made.fold_of[bag] = of_group.emplace(group, of_group.size() % made.folds).first->second;
    }
    return made;
  }

  // Fold `folds` holds none.
  bool InFold(uint32_t bag, size_t fold) const {
    const auto found = fold_of.find(bag);
    return found != fold_of.end() && found->second == fold;
  }

  std::vector<const BagProfile*> Outside(size_t fold) const {
    std::vector<const BagProfile*> outside;
    for (size_t i = 0; i < bags.size(); ++i) {
      if (!InFold(bags[i], fold)) outside.push_back(&profiles[i]);
    }
    return outside;
  }

  BagIndexes bags;
  std::vector<BagProfile> profiles;
  size_t groups = 0;
  size_t folds = 0;
  std::map<uint32_t, size_t> fold_of;
};

// The mean and the variance of each feature over the instances, with each bag counting alike.
struct Pooled {
  explicit Pooled(std::span<const BagProfile* const> bags)
      : means(bags.front()->means.size()), variances(means.size()) {
    std::vector<double> known(means.size());
    for (const BagProfile* bag : bags) {
      for (size_t i = 0; i < means.size(); ++i) {
        if (std::isnan(bag->means[i])) continue;
        const double step = bag->means[i] - means[i];
        means[i] += step / ++known[i];
        variances[i] += step * (bag->means[i] - means[i]) +
                        static_cast<double>(bag->deviations[i]) * bag->deviations[i];
      }
    }
    for (size_t i = 0; i < means.size(); ++i) variances[i] /= std::max(known[i], 1.0);
  }

  std::vector<double> means;
  std::vector<double> variances;
};

void AddScaledMeans(const v1::NoveltyScale& scale, const BagProfile& bag, float* sums) {
  for (int i = 0; i < scale.scale_size(); ++i) {
    const float value = (bag.means[i] - scale.center(i)) * scale.scale(i);
    if (!std::isnan(value)) sums[i] += std::clamp(value, -100.0F, 100.0F);
  }
}

// More axes than the bags can pin down only fit their noise. And since a prediction's cost grows
// with the rows, so may that of the axes.
size_t CountAxes(std::span<const BagProfile* const> bags) {
  std::vector<double> rows;
  rows.reserve(bags.size());
  for (const BagProfile* bag : bags) rows.push_back(bag->rows);
  const auto affordable = static_cast<size_t>(std::clamp(2 * Quantile(rows, 0.5), 16.0, 64.0));
  return std::clamp<size_t>(bags.size() / 4, 1, affordable);
}

// All but the shifts and what is usual.
absl::StatusOr<v1::NoveltyScale> FitSpace(std::span<const BagProfile* const> bags,
                                          Progress progress) {
  v1::NoveltyScale space;
  const Pooled pooled(bags);
  const size_t features = pooled.means.size();
  size_t varying = 0;
  for (size_t i = 0; i < features; ++i) {
    const double deviation = std::sqrt(pooled.variances[i]);
    const bool varies = deviation > 1e-6 * std::abs(pooled.means[i]) + 1e-18;
    space.add_center(pooled.means[i]);
    space.add_scale(varies ? 1 / deviation : 0);
    varying += varies;
  }
  Matrix means(bags.size(), features);
  for (size_t bag = 0; bag < bags.size(); ++bag) AddScaledMeans(space, *bags[bag], means.Row(bag));
  MILSERVE_ASSIGN_OR_RETURN(
      const Matrix axes,
      PrincipalAxes(means, std::min(CountAxes(bags), std::max<size_t>(varying, 1)), Random(2),
                    progress));
  Append(axes.ToDense<float>(), space.mutable_axes());

  Matrix along(bags.size(), axes.rows());
  Products(means.view(), PointSet(axes.view()), along.mutable_view());
  std::vector<float> norms(Padded(bags.size()));
  SquaredNorms(means.view(), norms.data());
  std::vector<double> variances(axes.rows());
  double total = 0;
  for (size_t bag = 0; bag < bags.size(); ++bag) {
    total += norms[bag] / bags.size();
    for (size_t k = 0; k < axes.rows(); ++k)
      variances[k] += along.Row(bag)[k] * along.Row(bag)[k] / bags.size();
  }
  const double rest = std::max(total - MeanOf(variances) * variances.size(), 0.0);
  variances.push_back(varying > axes.rows() ? rest / (varying - axes.rows()) : variances.back());
  const double floor = 1e-4 + 0.003 * total / std::max<size_t>(varying, 1);
  for (const double variance : variances) space.add_variances(variance + floor);
  return space;
}

void AddShifts(const DataSet& data, const ProfiledBags& sample, size_t fold,
               std::span<const std::vector<Sought>> sought, v1::NoveltyScale& space) {
  std::map<uint32_t, const BagProfile*> profile_of;
  for (size_t i = 0; i < sample.bags.size(); ++i) profile_of[sample.bags[i]] = &sample.profiles[i];
  for (const std::vector<Sought>& alike : sought) {
    std::vector<float> sums(data.features());
    double count = 0;
    double rows = 0;
    for (const auto& [bag, row] : alike) {
      if (sample.InFold(bag, fold) || (!row && !profile_of.contains(bag))) continue;
      const BagProfile& found =
          row ? ProfileOf(data.bag(bag).instances.Rows(*row, 1)) : *profile_of[bag];
      AddScaledMeans(space, found, sums.data());
      ++count;
      rows += found.rows;
    }
    if (count == 0) continue;
    for (const float sum : sums) space.add_shifts(sum / count);
    space.add_shift_rows(rows);
  }
}

// What a scale that has not seen a bag makes of it, and of a few of its instances alone.
struct HeldOutBag {
  BagReading reading;
  // The distance between an instance and its bag's mean, and the variance of its squared radius.
  // Both are 0 in a bag of one instance.
  double instance_distance = 0;
  double instance_squares = 0;
};

HeldOutBag ReadHeldOut(const v1::NoveltyScale& space, const NoveltyScale& scale, BagView rows,
                       const BagProfile& profile) {
  constexpr size_t kInstances = 4;
  HeldOutBag bag{scale.Read(profile)};
  if (rows.rows() == 1) return bag;
  const double weight = rows.rows() / (rows.rows() - 1.0) / kInstances;
  Random random(rows.rows());
  for (size_t i = 0; i < kInstances; ++i) {
    BagProfile one = ProfileOf(rows.Rows(random.Below(rows.rows()), 1));
    bag.instance_squares += weight * std::pow(scale.Read(one).squares - bag.reading.squares, 2);
    for (int k = 0; k < space.center_size(); ++k)
      one.means[k] += space.center(k) - profile.means[k];
    bag.instance_distance += weight * scale.Read(one).unshifted;
  }
  return bag;
}

template <typename Value>
std::vector<double> Each(std::span<const HeldOutBag> bags, Value value) {
  std::vector<double> values;
  values.reserve(bags.size());
  for (const HeldOutBag& bag : bags) values.push_back(std::invoke(value, bag.reading));
  return values;
}

// Takes `x` into `trend` by one step of least squares with a ridge, and out of `residuals`.
void FitTrend(const std::vector<double>& x, std::vector<double>& residuals, v1::Trend& trend) {
  const double mean = MeanOf(x);
  const double level = MeanOf(residuals);
  double xx = 0;
  double xy = 0;
  for (size_t i = 0; i < x.size(); ++i) {
    xx += (x[i] - mean) * (x[i] - mean);
    xy += (x[i] - mean) * (residuals[i] - level + trend.slope() * (x[i] - mean));
  }
  const double slope = std::clamp(xy / (xx + 1), -2.0, 2.0);
  for (size_t i = 0; i < x.size(); ++i) residuals[i] -= (slope - trend.slope()) * (x[i] - mean);
  trend.set_slope(slope);
  trend.set_mean(mean);
  trend.set_least(std::ranges::min(x));
  trend.set_most(std::ranges::max(x));
}

// Only high values are unusual, so the deviation is that of the upper half.
void FitDistance(const std::vector<double>& residuals, v1::UsualValue& usual) {
  usual.set_median(Quantile(residuals, 0.5));
  usual.set_deviation(
      std::max((Quantile(residuals, 0.9) - usual.median()) / 1.28, kLeastDistanceDeviation));
}

void FitRadius(std::span<const HeldOutBag> bags, v1::UsualValue& usual) {
  const std::vector<double> radii =
      Each(bags, [](const BagReading& bag) { return BagReading::Radius(bag.squares); });
  usual.set_median(Quantile(radii, 0.5));
  usual.set_deviation(
      std::max((Quantile(radii, 0.95) - Quantile(radii, 0.05)) / 3.29, kLeastRadiusDeviation));
}

void FitUsualValues(std::span<const HeldOutBag> bags, v1::NoveltyScale& scale) {
  constexpr int kRounds = 20;
  std::vector<double> residuals = Each(bags, &BagReading::LogDistance);
  const std::vector<double> rows = Each(bags, [](auto& bag) { return std::log(bag.rows); });
  const std::vector<double> variances = Each(bags, &BagReading::LogVariance);
  for (int round = 0; round < kRounds; ++round) {
    FitTrend(rows, residuals, *scale.mutable_by_rows());
    FitTrend(variances, residuals, *scale.mutable_by_variance());
  }
  FitDistance(residuals, *scale.mutable_distance());
  FitRadius(bags, *scale.mutable_radius());
  Mean distance;
  Mean squares;
  for (const HeldOutBag& bag : bags) {
    if (bag.reading.rows == 1) continue;
    distance.Add(bag.instance_distance);
    squares.Add(bag.instance_squares);
  }
  scale.mutable_distance()->set_of_one(distance.Get().value_or(0));
  // From the variance of the squares to that of the radius, which is half their logarithm.
  scale.mutable_radius()->set_of_one(squares.Get().value_or(0) /
                                     (4 * std::exp(4 * scale.radius().median())));
  for (const HeldOutBag& bag : bags) scale.add_held_out(Unusualness(scale, bag.reading));
  std::ranges::sort(*scale.mutable_held_out());
}

// Reads each bag with the scale that `fit` makes without its fold, and returns that of all bags.
absl::StatusOr<v1::NoveltyScale> FitAndHoldOut(
    const DataSet& data, const ProfiledBags& sample,
    absl::FunctionRef<absl::StatusOr<v1::NoveltyScale>(size_t fold)> fit,
    std::vector<HeldOutBag>& held_out) {
  held_out.resize(sample.bags.size());
  MILSERVE_RETURN_IF_ERROR(ParallelFor(sample.folds, [&](size_t fold) {
    MILSERVE_ASSIGN_OR_RETURN(const v1::NoveltyScale space, fit(fold));
    const NoveltyScale scale(space);
    for (size_t i = 0; i < sample.bags.size(); ++i) {
      if (!sample.InFold(sample.bags[i], fold)) continue;
      held_out[i] =
          ReadHeldOut(space, scale, data.bag(sample.bags[i]).instances, sample.profiles[i]);
    }
    return absl::OkStatus();
  }));
  return fit(sample.folds);
}

// James and Stein's share of a difference to believe, from its square and what noise gives that.
double Believed(double square, double noise) { return square > noise ? 1 - noise / square : 0; }

// A few groups do not show how far a site ranges, so the usual range never narrows.
void MoveUsualValue(const v1::UsualValue& found, double groups, v1::UsualValue& usual) {
  constexpr double kPriorGroups = 10;
  const double step = found.median() - usual.median();
  const double noise = 1.57 * usual.deviation() * usual.deviation() / groups;
  usual.set_median(usual.median() + Believed(step * step, noise) * step);
  const double wider = std::max(found.deviation(), usual.deviation());
  usual.set_deviation(std::lerp(usual.deviation(), wider, groups / (groups + kPriorGroups)));
}

}  // namespace

absl::StatusOr<v1::NoveltyScale> FitNoveltyScale(const DataSet& data,
                                                 std::span<const uint32_t> bags,
                                                 std::span<const std::vector<Sought>> sought,
                                                 Progress progress) {
  MILSERVE_ASSIGN_OR_RETURN(const ProfiledBags sample, ProfiledBags::Create(data, bags, progress));
  const auto fit = [&](size_t fold) {
    absl::StatusOr<v1::NoveltyScale> space = FitSpace(sample.Outside(fold), progress);
    if (space.ok()) AddShifts(data, sample, fold, sought, *space);
    return space;
  };
  std::vector<HeldOutBag> held_out;
  MILSERVE_ASSIGN_OR_RETURN(v1::NoveltyScale scale, FitAndHoldOut(data, sample, fit, held_out));
  FitUsualValues(held_out, scale);
  return scale;
}

absl::Status MoveNoveltyScale(const DataSet& data, std::span<const uint32_t> bags,
                              v1::NoveltyScale& scale, Progress progress) {
  MILSERVE_ASSIGN_OR_RETURN(const ProfiledBags sample, ProfiledBags::Create(data, bags, progress));
  const NoveltyScale before(scale);
  const auto fit = [&](size_t fold) {
    const Pooled site(sample.Outside(fold));
    const BagProfile middle{{site.means.begin(), site.means.end()},
                            std::vector<float>(data.features())};
    const double share = Believed(before.Read(middle).unshifted,
                                  std::exp(scale.distance().median()) / sample.groups);
    v1::NoveltyScale moved = scale;
    for (int i = 0; i < moved.center_size(); ++i)
      moved.set_center(i, scale.center(i) + share * (site.means[i] - scale.center(i)));
    return absl::StatusOr<v1::NoveltyScale>(std::move(moved));
  };
  std::vector<HeldOutBag> held_out;
  MILSERVE_ASSIGN_OR_RETURN(v1::NoveltyScale moved, FitAndHoldOut(data, sample, fit, held_out));
  v1::UsualValue found;
  FitDistance(Each(held_out,
                   [&](const BagReading& bag) {
                     return bag.LogDistance() - TrendAt(scale.by_rows(), std::log(bag.rows)) -
                            TrendAt(scale.by_variance(), bag.LogVariance());
                   }),
              found);
  found.set_median(std::max(found.median(), scale.distance().median()));
  MoveUsualValue(found, sample.groups, *moved.mutable_distance());
  FitRadius(held_out, found);
  MoveUsualValue(found, sample.groups, *moved.mutable_radius());
  scale = std::move(moved);
  return absl::OkStatus();
}

}  // namespace milserve
