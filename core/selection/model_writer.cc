#include "core/selection/model_writer.h"

#include <algorithm>
#include <cmath>

#include "core/base/status.h"
#include "core/model/classify.h"
#include "core/selection/metrics.h"

namespace milserve {
namespace {

// The mean distance from the centre, over a spread of the bag's instances.
absl::StatusOr<double> MeanRadius(BagView bag, const Preprocessor& preprocessor, Matrix& scratch) {
  constexpr size_t kMostRows = 256;
  const size_t count = std::min(bag.rows(), kMostRows);
  double sum = 0;
  for (size_t i = 0; i < count; ++i) {
    const size_t row = i * bag.rows() / count;
    float norm = 0;
    float radius = 0;
    MILSERVE_RETURN_IF_ERROR(
        preprocessor.Apply(bag.Rows(row, 1), row, scratch.mutable_view(), &norm, &radius));
    sum += std::sqrt(radius);
  }
  return sum / count;
}

absl::Status WriteFamiliarRadii(std::span<const BagView> bags, v1::ModelData& model,
                                Progress progress) {
  constexpr double kMargin = 1.3;
  MILSERVE_ASSIGN_OR_RETURN(const Preprocessor first,
                            Preprocessor::Create(model.preprocessings(0), bags.front().features()));
  Matrix scratch(1, first.applied_width());
  std::vector<double> radii;
  for (const BagView& bag : bags) {
    MILSERVE_RETURN_IF_ERROR(progress.Check());
    MILSERVE_ASSIGN_OR_RETURN(radii.emplace_back(), MeanRadius(bag, first, scratch));
  }
  // Where the bags differ widely among themselves, the margin widens with them.
  const auto [least, most] = std::ranges::minmax(radii);
  const double slack = (most - least) / 4;
  model.mutable_familiar()->set_least(std::max(least / kMargin - slack, 0.0));
  model.mutable_familiar()->set_most(most * kMargin + slack);
  return absl::OkStatus();
}

struct InnerFigures {
  double accuracy;
  std::optional<double> auc;
};

// scores[score][bag].
InnerFigures Measure(const Validation& validation,
                     const std::vector<std::span<const double>>& scores, double threshold) {
  Mean accuracy;
  for (size_t bag = 0; bag < validation.bags.size(); ++bag) {
    std::vector<double> own;
    own.reserve(scores.size());
    for (const std::span<const double> score : scores) own.push_back(score[bag]);
    accuracy.Add(Decide(Probabilities(own), threshold) ==
                 validation.classes.of_bag[validation.bags[bag]]);
  }
  Mean auc;
  for (size_t score = 0; score < scores.size(); ++score) {
    auc.Add(
        Ranking(scores[score], validation.classes.Targets(score, validation.bags)).Measure().auc);
  }
  return {*accuracy.Get(), auc.Get()};
}

template <typename Message>
void Write(const InnerFigures& figures, Message& out) {
  out.set_inner_accuracy(figures.accuracy);
  if (figures.auc) out.set_inner_auc(*figures.auc);
}

}  // namespace

void WriteScores(const std::vector<ScorePlan>& plans,
                 const std::vector<std::vector<FittedMember>>& fitted, v1::ModelData& model) {
  std::vector<const Preprocessor*> preprocessors;
  for (size_t score = 0; score < plans.size(); ++score) {
    v1::ClassScore& out = *model.add_scores();
    out.set_slope(plans[score].slope);
    out.set_intercept(plans[score].intercept);
    size_t points = 0;
    for (size_t i = 0; i < fitted[score].size(); ++i) {
      const FittedMember& part = fitted[score][i];
      const size_t position =
          std::ranges::find(preprocessors, part.preprocessor.get()) - preprocessors.begin();
      if (position == preprocessors.size()) {
        preprocessors.push_back(part.preprocessor.get());
        *model.add_preprocessings() = part.preprocessor->data();
      }
      v1::MemberData& member = *out.add_members();
      const ScorePlan::Part& planned = plans[score].parts[i];
      member.set_weight(planned.weight);
      if (planned.instance_weight) member.set_instance_weight(*planned.instance_weight);
      member.set_preprocessing(position);
      part.member->Save(member);
      points += part.member->points().rows();
    }
    model.mutable_card()->add_members(fitted[score].size());
    model.mutable_card()->add_points(points);
  }
}

absl::Status WriteTrainingData(const Problem& problem, std::span<const uint32_t> bags,
                               v1::ModelData& model, Progress progress) {
  const DataSet& data = problem.data;
  v1::ModelSignature& signature = *model.mutable_signature();
  signature.set_features(data.features());
  for (const std::string& name : data.feature_names()) signature.add_feature_names(name);
  for (const std::string& name : problem.classes.names) signature.add_classes(name);

  v1::ModelCard& card = *model.mutable_card();
  card.set_dataset_id(data.id());
  card.set_bags(bags.size());
  card.set_instances(data.CountInstances(bags));
  for (const size_t count : problem.classes.Count(bags)) card.add_class_bags(count);
  if (data.grouped()) card.set_groups(data.CountGroups(bags));

  for (const uint32_t bag : bags) {
    if (data.bag(bag).fingerprint != 0) model.add_training_bags(data.bag(bag).fingerprint);
  }
  std::sort(model.mutable_training_bags()->begin(), model.mutable_training_bags()->end());
  return WriteFamiliarRadii(data.Views(bags), model, progress);
}

void WriteValidation(const Validation& validation, const std::vector<ScorePlan>& plans,
                     v1::ModelData& model) {
  v1::ModelCard& card = *model.mutable_card();
  std::vector<std::span<const double>> scores(plans.size());
  for (size_t i = 0; i < validation.candidates.size(); ++i) {
    v1::Candidate& candidate = *card.add_candidates();
    candidate.set_description(validation.candidates[i].Describe());
    for (const ScorePlan& plan : plans) {
      for (const ScorePlan::Part& part : plan.parts) {
        if (part.candidate == i)
          candidate.set_weight(candidate.weight() + part.share / plans.size());
      }
    }
    if (validation.scores.empty()) return;
    for (size_t score = 0; score < plans.size(); ++score)
      scores[score] = validation.scores[score][i].stages.back();
    Write(Measure(validation, scores, 0.5), candidate);
  }
  for (size_t score = 0; score < plans.size(); ++score) scores[score] = plans[score].out_of_fold;
  Write(Measure(validation, scores, model.signature().threshold().probability()), card);
}

}  // namespace milserve
