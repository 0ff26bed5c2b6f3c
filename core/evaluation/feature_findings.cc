#include "core/evaluation/feature_findings.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "absl/strings/numbers.h"
#include "core/base/parallel.h"
#include "core/base/random.h"
#include "core/base/statistics.h"
#include "core/base/status.h"
#include "core/model/localize.h"

namespace milserve {
namespace {

// Each costs one more pass over the sample.
constexpr size_t kMostFindings = 32;

// Evenly spread rows of a bag, with what the model says of them.
struct SampledBag {
  CovariateValues covariates;
  std::vector<float> values = {};
  std::vector<double> scores = {};
  std::vector<float> instance_scores = {};
};

std::vector<SampledBag> DrawSample(const Model& model, const DataSet& data, const BagIndexes& bags,
                                   double share) {
  constexpr double kMultiplications = 4e9;
  constexpr double kMostValues = 8e6;
  constexpr size_t kMostBags = 100;
  const double rows =
      std::min(std::clamp(kMultiplications / kMostFindings / (model.work_per_row() + 1), 2e3, 2e4),
               kMostValues / data.features());
  // Where the rows do not go round, fewer bags keep enough of them to show a rare witness.
  const auto of_each = static_cast<size_t>(std::max(rows / kMostBags, std::min(rows / 8, 256.0)));
  std::vector<SampledBag> sample;
  double taken = 0;
  for (const uint32_t i : Random(0).Sample(bags.size(), std::ceil(share * kMostBags))) {
    if (taken >= share * rows) break;
    const BagView bag = data.bag(bags[i]).instances;
    const size_t count = std::min(bag.rows(), of_each);
    sample.push_back({CovariatesOf(data, bags[i])});
    for (size_t row = 0; row < count; ++row) {
      for (size_t feature = 0; feature < bag.features(); ++feature)
        sample.back().values.push_back(bag.At(row * bag.rows() / count, feature));
    }
    taken += count;
  }
  return sample;
}

absl::StatusOr<std::vector<double>> ScoresOf(const Model& model, std::span<const float> values,
                                             const CovariateValues& covariates, Progress progress) {
  BagScorer scorer(model, progress, covariates);
  MILSERVE_RETURN_IF_ERROR(scorer.Add(BagView(values, model.features())));
  return scorer.Scores();
}

// A feature beside the instance scores.
struct Suspect {
  size_t feature;
  v1::FeatureFinding finding = {};
  // How much it seems to matter before the model is asked.
  double promise = 0;
};

std::vector<Suspect> DescribeTopInstances(const DataSet& data,
                                          const std::vector<SampledBag>& sample) {
  constexpr double kTopShare = 0.05;
  std::vector<double> scores;
  for (const SampledBag& bag : sample)
    scores.insert(scores.end(), bag.instance_scores.begin(), bag.instance_scores.end());
  const double cut = Quantile(scores, 1 - kTopShare);
  std::vector<Suspect> suspects;
  for (size_t feature = 0; feature < data.features(); ++feature) {
    std::vector<double> values;
    std::vector<double> their_scores;
    Mean top;
    Mean rest;
    for (const SampledBag& bag : sample) {
      for (size_t row = 0; row < bag.instance_scores.size(); ++row) {
        const float value = bag.values[row * data.features() + feature];
        if (std::isnan(value)) continue;
        values.push_back(value);
        their_scores.push_back(bag.instance_scores[row]);
        (bag.instance_scores[row] >= cut ? top : rest).Add(value);
      }
    }
    Suspect& suspect = suspects.emplace_back(Suspect{feature});
    v1::FeatureFinding& finding = suspect.finding;
    finding.set_name(data.feature_names()[feature]);
    finding.set_top_mean(top.Get().value_or(MeanOf(values)));
    finding.set_rest_mean(rest.Get().value_or(MeanOf(values)));
    if (const double deviation = DeviationOf(values); deviation > 0)
      finding.set_difference((finding.top_mean() - finding.rest_mean()) / deviation);
    const std::vector<uint8_t> once(values.size(), 1);
    suspect.promise = std::abs(finding.difference()) +
                      2 * std::abs(Correlation(values, their_scores, once).value_or(0));
  }
  return suspects;
}

absl::StatusOr<double> MeasureImportance(const Model& model, const DataSet& data,
                                         const std::vector<SampledBag>& sample, size_t feature,
                                         Progress progress) {
  // A few rows of each of many bags: few pages to read, and no bag's own level.
  constexpr size_t kDonors = 256;
  Random random(1);
  std::vector<float> donors(kDonors);
  for (float& donor : donors) {
    const BagView bag = data.bag(random.Below(data.size())).instances;
    donor = bag.At(random.Below(bag.rows()), feature);
  }
  Mean change;
  for (const SampledBag& bag : sample) {
    std::vector<float> values = bag.values;
    for (size_t i = feature; i < values.size(); i += data.features())
      values[i] = donors[random.Below(kDonors)];
    MILSERVE_ASSIGN_OR_RETURN(const std::vector<double> scores,
                              ScoresOf(model, values, bag.covariates, progress));
    for (size_t i = 0; i < scores.size(); ++i) change.Add(std::abs(scores[i] - bag.scores[i]));
  }
  return change.Get().value_or(0);
}

v1::FeatureFindings RankFindings(std::vector<v1::FeatureFinding> all, size_t bags) {
  std::ranges::stable_sort(all, std::greater(), &v1::FeatureFinding::importance);
  all.resize(std::min(all.size(), kMostFindings));
  v1::FeatureFindings findings;
  findings.set_bags(bags);
  for (v1::FeatureFinding& one : all) *findings.add_features() = std::move(one);
  return findings;
}

}  // namespace

bool HasNamedFeatures(const DataSet& data) {
  // Up to here, even "f7" may be a measurement that the user knows.
  constexpr size_t kMostNumbered = 100;
  if (data.feature_names().empty()) return false;
  std::set<std::string> stems;
  for (std::string name : data.feature_names()) {
    // The numbers of an embedding count up to its width; those of genes or masses do not.
    const size_t digits = name.find_last_not_of("0123456789") + 1;
    size_t number = 0;
    if (absl::SimpleAtoi(name.substr(digits), &number) && number <= 2 * data.features())
      name.resize(digits);
    stems.insert(std::move(name));
  }
  return stems.size() > 1 || data.features() <= kMostNumbered;
}

absl::StatusOr<v1::FeatureFindings> FindImportantFeatures(const Model& model, const DataSet& data,
                                                          const BagIndexes& bags, double share,
                                                          Progress progress) {
  std::vector<SampledBag> sample = DrawSample(model, data, bags, share);
  MILSERVE_RETURN_IF_ERROR(ParallelForMany(sample.size(), [&](size_t i) {
    SampledBag& bag = sample[i];
    MILSERVE_ASSIGN_OR_RETURN(bag.scores, ScoresOf(model, bag.values, bag.covariates, progress));
    MILSERVE_ASSIGN_OR_RETURN(
        Localization found,
        Localize(model, BagView(bag.values, data.features()), {}, progress, bag.covariates));
    bag.instance_scores = std::move(found.instance_scores);
    return absl::OkStatus();
  }));
  std::vector<Suspect> suspects = DescribeTopInstances(data, sample);
  std::ranges::stable_sort(suspects, std::greater(), &Suspect::promise);
  std::vector<v1::FeatureFinding> findings(std::min(suspects.size(), kMostFindings));
  MILSERVE_RETURN_IF_ERROR(ParallelFor(findings.size(), [&](size_t i) {
    MILSERVE_ASSIGN_OR_RETURN(
        const double importance,
        MeasureImportance(model, data, sample, suspects[i].feature, progress));
    findings[i] = suspects[i].finding;
    findings[i].set_importance(importance);
    return absl::OkStatus();
  }));
  return RankFindings(std::move(findings), sample.size());
}

v1::FeatureFindings MergeFindings(std::span<const v1::FeatureFindings* const> all) {
  struct Means {
    double importance = 0;
    Mean top;
    Mean rest;
    Mean difference;
  };
  std::map<std::string, Means> by_name;
  size_t bags = 0;
  for (const v1::FeatureFindings* fold : all) {
    bags += fold->bags();
    for (const v1::FeatureFinding& one : fold->features()) {
      Means& means = by_name[one.name()];
      // A fold that passed over the feature counts as finding no importance.
      means.importance += one.importance() * fold->bags();
      means.top.Add(one.top_mean(), fold->bags());
      means.rest.Add(one.rest_mean(), fold->bags());
      means.difference.Add(one.difference(), fold->bags());
    }
  }
  std::vector<v1::FeatureFinding> merged;
  for (const auto& [name, means] : by_name) {
    v1::FeatureFinding& one = merged.emplace_back();
    one.set_name(name);
    one.set_importance(means.importance / bags);
    one.set_top_mean(*means.top.Get());
    one.set_rest_mean(*means.rest.Get());
    one.set_difference(*means.difference.Get());
  }
  return RankFindings(std::move(merged), bags);
}

}  // namespace milserve
