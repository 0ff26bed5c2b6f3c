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
#include "core/evaluation/intervals.h"
#include "core/model/localize.h"

namespace milserve {
namespace {

// Each costs one more pass over the sample.
constexpr size_t kMostFindings = 32;

// Evenly spread rows of a bag, with what the model says of them.
struct SampledBag {
  CovariateValues covariates;
  uint32_t group;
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
    sample.push_back({CovariatesOf(data, bags[i]), data.group(bags[i])});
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
  // A sample stands for its whole bag, which is of a usual size.
  BagScorer scorer(model, progress, covariates, model.records().bag_sizes().least());
  MILSERVE_RETURN_IF_ERROR(scorer.Add(BagView(values, model.features())));
  return scorer.Scores();
}

using Ends = google::protobuf::RepeatedField<double>;

void WriteEnds(double value, double variance, double freedom, double least, Ends& out) {
  const v1::Figure figure = JudgeDifference(value, variance, freedom);
  out.Add(std::max(figure.low(), least));
  out.Add(figure.high());
}

// A mean whose terms come in groups.
class GroupedMean {
 public:
  void Add(uint32_t group, double value) {
    for (Sum* sum : {&all_, &groups_[group]}) {
      sum->values += value;
      ++sum->count;
    }
  }
  std::optional<double> Get() const {
    return all_.count > 0 ? std::optional(all_.values / all_.count) : std::nullopt;
  }
  // Of this mean less `other`, by the jackknife. Nothing unless that rests on three groups.
  void WriteInterval(const GroupedMean& other, double unit, double least, Ends& out) const {
    if (groups_.size() < 3) return;
    std::map<uint32_t, double> influences;
    for (const auto& [mean, sign] : {std::pair(this, 1), {&other, -1}}) {
      for (const auto& [group, sum] : mean->groups_) {
        influences[group] += sign * (sum.values - sum.count * *mean->Get()) /
                             std::max(mean->all_.count - sum.count, 1.0) / unit;
      }
    }
    double variance = 0;
    for (const auto& [group, influence] : influences) variance += influence * influence;
    WriteEnds((*Get() - other.Get().value_or(0)) / unit, variance, groups_.size() - 1.0, least,
              out);
  }

 private:
  struct Sum {
    double values = 0;
    double count = 0;
  };
  Sum all_;
  std::map<uint32_t, Sum> groups_;
};

// A mean over folds, whose models may differ more than each one's own interval says.
class FoldMean {
 public:
  void Add(double value, const Ends& ends, double weight) {
    mean_.Add(value, weight);
    values_.push_back(value);
    ends_ = ends;
  }
  double Get() const { return mean_.Get().value_or(0); }
  void WriteInterval(double least, Ends& out) const {
    const double freedom = values_.size() - 1.0;
    if (values_.size() == 1) out = ends_;
    if (values_.size() > 1)
      WriteEnds(Get(), std::pow(DeviationOf(values_), 2) / freedom, freedom, least, out);
  }

 private:
  Mean mean_;
  std::vector<double> values_;
  Ends ends_;
};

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
  // Where many instances tie at the cut, they are the rest, unless none is above them.
  const double best = std::ranges::max(scores);
  const auto is_top = [&](double score) { return score > cut || score == best; };
  std::vector<Suspect> suspects;
  for (size_t feature = 0; feature < data.features(); ++feature) {
    std::vector<double> values;
    std::vector<double> their_scores;
    GroupedMean top;
    GroupedMean rest;
    for (const SampledBag& bag : sample) {
      for (size_t row = 0; row < bag.instance_scores.size(); ++row) {
        const float value = bag.values[row * data.features() + feature];
        if (std::isnan(value)) continue;
        values.push_back(value);
        their_scores.push_back(bag.instance_scores[row]);
        (is_top(bag.instance_scores[row]) ? top : rest).Add(bag.group, value);
      }
    }
    Suspect& suspect = suspects.emplace_back(Suspect{feature});
    v1::FeatureFinding& finding = suspect.finding;
    finding.set_name(data.feature_names()[feature]);
    finding.set_top_mean(top.Get().value_or(MeanOf(values)));
    finding.set_rest_mean(rest.Get().value_or(MeanOf(values)));
    if (const double deviation = DeviationOf(values); deviation > 0 && rest.Get()) {
      finding.set_difference((finding.top_mean() - finding.rest_mean()) / deviation);
      top.WriteInterval(rest, deviation, -HUGE_VAL, *finding.mutable_difference_interval());
    }
    const std::vector<uint8_t> once(values.size(), 1);
    suspect.promise = std::abs(finding.difference()) +
                      2 * std::abs(Correlation(values, their_scores, once).value_or(0));
  }
  return suspects;
}

absl::Status MeasureImportance(const Model& model, const DataSet& data,
                               const std::vector<SampledBag>& sample, size_t feature,
                               v1::FeatureFinding& out, Progress progress) {
  // A few rows of each of many bags: few pages to read, and no bag's own level.
  constexpr size_t kDonors = 256;
  Random random(1);
  std::vector<float> donors(kDonors);
  for (float& donor : donors) {
    const BagView bag = data.bag(random.Below(data.size())).instances;
    donor = bag.At(random.Below(bag.rows()), feature);
  }
  GroupedMean change;
  for (const SampledBag& bag : sample) {
    std::vector<float> values = bag.values;
    for (size_t i = feature; i < values.size(); i += data.features())
      values[i] = donors[random.Below(kDonors)];
    MILSERVE_ASSIGN_OR_RETURN(const std::vector<double> scores,
                              ScoresOf(model, values, bag.covariates, progress));
    for (size_t i = 0; i < scores.size(); ++i)
      change.Add(bag.group, std::abs(scores[i] - bag.scores[i]));
  }
  out.set_importance(change.Get().value_or(0));
  change.WriteInterval({}, 1, 0, *out.mutable_importance_interval());
  return absl::OkStatus();
}

v1::FeatureFindings RankFindings(std::vector<v1::FeatureFinding> all, size_t bags,
                                 const std::string& class_name) {
  std::ranges::stable_sort(all, std::greater(), &v1::FeatureFinding::importance);
  all.resize(std::min(all.size(), kMostFindings));
  v1::FeatureFindings findings;
  findings.set_bags(bags);
  findings.set_class_name(class_name);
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
    findings[i] = suspects[i].finding;
    return MeasureImportance(model, data, sample, suspects[i].feature, findings[i], progress);
  }));
  return RankFindings(std::move(findings), sample.size(), model.signature().witness_class());
}

bool LearnedFromInstances(const v1::ModelCard& card) {
  // In standard errors, with room for choosing the best and for folds that train each other.
  constexpr double kBeyondLuck = 3;
  const double groups = card.groups() > 0 ? card.groups() : card.bags();
  std::optional<double> best;
  for (const v1::Candidate& one : card.candidates()) {
    if (one.has_inner_correlation()) best = std::max(best.value_or(0), one.inner_correlation());
  }
  return !best || std::atanh(0.999 * *best) * std::sqrt(groups) > kBeyondLuck;
}

v1::FeatureFindings MergeFindings(std::span<const v1::FeatureFindings* const> all) {
  struct Means {
    FoldMean importance;
    Mean top;
    Mean rest;
    FoldMean difference;
  };
  std::map<std::string, size_t> bags_of_class;
  for (const v1::FeatureFindings* fold : all) bags_of_class[fold->class_name()] += fold->bags();
  const auto [class_name, bags] =
      *std::ranges::max_element(bags_of_class, {}, [](const auto& one) { return one.second; });
  std::vector<const v1::FeatureFindings*> agreeing(all.begin(), all.end());
  std::erase_if(agreeing,
                [name = class_name](const auto* fold) { return fold->class_name() != name; });
  std::map<std::string, Means> by_name;
  for (const v1::FeatureFindings* fold : agreeing) {
    for (const v1::FeatureFinding& one : fold->features()) by_name[one.name()];
  }
  std::vector<v1::FeatureFinding> merged;
  merged.reserve(by_name.size());
  for (auto& [name, means] : by_name) {
    for (const v1::FeatureFindings* fold : agreeing) {
      const auto one = std::ranges::find(fold->features(), name, &v1::FeatureFinding::name);
      // A fold that passed over the feature counts as finding no importance.
      if (one == fold->features().end()) {
        means.importance.Add(0, {}, fold->bags());
        continue;
      }
      means.importance.Add(one->importance(), one->importance_interval(), fold->bags());
      means.top.Add(one->top_mean(), fold->bags());
      means.rest.Add(one->rest_mean(), fold->bags());
      means.difference.Add(one->difference(), one->difference_interval(), fold->bags());
    }
    v1::FeatureFinding& one = merged.emplace_back();
    one.set_name(name);
    one.set_importance(means.importance.Get());
    one.set_top_mean(*means.top.Get());
    one.set_rest_mean(*means.rest.Get());
    one.set_difference(means.difference.Get());
    means.importance.WriteInterval(0, *one.mutable_importance_interval());
    means.difference.WriteInterval(-HUGE_VAL, *one.mutable_difference_interval());
  }
  return RankFindings(std::move(merged), bags, class_name);
}

}  // namespace milserve
