#include "core/outcome/threshold.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "absl/strings/str_format.h"
#include "core/base/logistic.h"
#include "core/base/statistics.h"
#include "core/base/status.h"

namespace milserve {
namespace {

// A new positive group is as likely to fall into any of the gaps between those of training.
v1::Threshold ForSensitivity(double target, std::span<const double> scores, size_t groups) {
  const size_t count = scores.size();
  const double most = groups / (groups + 1.0);
  const auto found = static_cast<size_t>(std::ceil(target / most * count - 1e-9));
  const std::string source =
      absl::StrCat(count, " positive bags",
                   groups < count ? absl::StrCat(" of ", groups, " groups") : "", " out of fold");
  v1::Threshold threshold;
  threshold.set_probability(Sigmoid(scores[std::min(found, count) - 1]));
  threshold.set_method(
      found <= count
          ? absl::StrCat("the highest that can be expected to reach a sensitivity of ", target,
                         ", from ", source)
          : absl::StrFormat(
                "the lowest score of %s, which can be expected to reach a sensitivity of "
                "%.*f; they are too few for the target",
                source, groups < 50 ? 2 : 4, most));
  return threshold;
}

}  // namespace

absl::Status CheckThresholdSettings(const v1::TrainingSettings& settings,
                                    const v1::ModelSignature& model) {
  if (!settings.has_threshold() && !settings.has_target_sensitivity()) return absl::OkStatus();
  if (settings.has_threshold() && settings.has_target_sensitivity()) {
    return Invalid("give a threshold or a target sensitivity, not both");
  }
  MILSERVE_CHECK_SETTING(settings, threshold, 0, 1);
  MILSERVE_CHECK_SETTING(settings, target_sensitivity, 0.01, 1);
  if (TaskOf(model).labels()) return absl::OkStatus();
  if (!TaskOf(model).one_class()) {
    return Invalid("a threshold needs two classes, but the task is ",
                   TaskName(model.outcome().task()));
  }
  if (model.classes_size() > 2) {
    return Invalid("a threshold needs two classes, but the bags have ", model.classes_size());
  }
  if (!model.positive_is_arbitrary()) return absl::OkStatus();
  return Invalid("a threshold or target sensitivity is about the positive class, and the names '",
                 model.classes(0), "' and '", model.classes(1),
                 "' do not say which that is; name it with --positive (positive_class)");
}

v1::Threshold ChooseThreshold(const v1::TrainingSettings& settings, double prevalence,
                              std::span<const double> positive_scores, size_t positive_groups) {
  v1::Threshold threshold;
  if (settings.has_threshold()) {
    threshold.set_probability(settings.threshold());
    threshold.set_method("given by the user");
  } else if (settings.has_target_sensitivity()) {
    return ForSensitivity(settings.target_sensitivity(), positive_scores,
                          positive_groups > 0 ? positive_groups : positive_scores.size());
  } else if (settings.recipe() == v1::RECIPE_PAPER) {
    threshold.set_probability(0.5);
    threshold.set_method("even odds, as in the papers");
  } else {
    threshold.set_probability(prevalence);
    threshold.set_method("the share of positive training bags, so that both classes count alike");
  }
  return threshold;
}

void FitThresholds(const Targets& targets, std::span<const uint32_t> bags,
                   const v1::TrainingSettings& settings,
                   const std::vector<std::vector<double>>& scores, v1::ModelData& model) {
  const bool labels = TaskOf(targets).labels();
  if (!labels && targets.outputs() > 1) return;
  v1::ModelSignature& signature = *model.mutable_signature();
  if (labels) signature.clear_label_thresholds();
  for (size_t output = 0; output < targets.outputs(); ++output) {
    const std::vector<double> values = targets.Values(output, bags);
    std::vector<double> positives;
    std::set<uint32_t> groups;
    Mean prevalence;
    for (size_t bag = 0; bag < values.size(); ++bag) {
      if (!std::isnan(values[bag])) prevalence.Add(values[bag]);
      if (values[bag] != 1 || settings.recipe() != v1::RECIPE_TUNED) continue;
      positives.push_back(scores[output][bag]);
      groups.insert(targets.group(bags[bag]));
    }
    std::ranges::sort(positives, std::greater());
    v1::Threshold& threshold =
        *(labels ? signature.add_label_thresholds() : signature.mutable_threshold());
    threshold = ChooseThreshold(settings, *prevalence.Get(), positives, groups.size());
    if (labels) continue;
    model.mutable_scores(0)->mutable_positive_scores()->Assign(positives.begin(), positives.end());
    model.mutable_scores(0)->set_positive_groups(groups.size());
  }
}

void FitSiteThresholds(const Targets& targets, std::span<const uint32_t> bags,
                       const std::vector<std::vector<double>>& scores, v1::ModelData& model) {
  v1::TrainingSettings settings = model.card().settings();
  settings.set_recipe(v1::RECIPE_TUNED);
  FitThresholds(targets, bags, settings, scores, model);
  if (settings.has_threshold() || settings.has_target_sensitivity()) return;
  const auto move = [&](v1::Threshold& threshold, size_t output) {
    Mean share;
    for (const double score : scores[output]) share.Add(Sigmoid(score));
    threshold.set_probability(*share.Get());
    threshold.set_method(
        "the share of positive bags at the site, so that both classes count alike");
  };
  v1::ModelSignature& signature = *model.mutable_signature();
  if (HasTwoClasses(signature)) move(*signature.mutable_threshold(), 0);
  for (int label = 0; label < signature.label_thresholds_size(); ++label)
    move(*signature.mutable_label_thresholds(label), label);
}

absl::Status ReplaceThreshold(const v1::TrainingSettings& wanted, v1::ModelData& model) {
  v1::ModelSignature& signature = *model.mutable_signature();
  v1::TrainingSettings& settings = *model.mutable_card()->mutable_settings();
  if (!wanted.has_threshold() && !wanted.has_target_sensitivity()) {
    return Invalid("give a threshold or a target sensitivity");
  }
  if (!HasTwoClasses(signature)) {
    return Invalid("only a model of two classes can be given another threshold");
  }
  if (!wanted.positive_class().empty()) {
    MILSERVE_ASSIGN_OR_RETURN(const size_t positive, FindClass(signature, wanted.positive_class()));
    if (positive != 1) {
      return Invalid("the model's threshold is about '", signature.classes(1), "'; for one about '",
                     signature.classes(0), "', train again with that as --positive");
    }
    signature.set_positive_is_arbitrary(false);
    settings.set_positive_class(signature.classes(1));
  }
  MILSERVE_RETURN_IF_ERROR(CheckThresholdSettings(wanted, signature));
  const auto& scores = model.scores(0).positive_scores();
  if (wanted.has_target_sensitivity() && scores.empty()) {
    return absl::FailedPreconditionError(
        "a target sensitivity needs out-of-fold scores, and this model holds none, being of the "
        "paper recipe or of format 1; give a threshold, or train it again");
  }
  *signature.mutable_threshold() = ChooseThreshold(
      wanted, NAN, std::span(scores.data(), scores.size()), model.scores(0).positive_groups());
  settings.clear_threshold();
  settings.clear_target_sensitivity();
  if (wanted.has_threshold()) settings.set_threshold(wanted.threshold());
  if (wanted.has_target_sensitivity()) settings.set_target_sensitivity(wanted.target_sensitivity());
  // It was measured under the old threshold.
  model.mutable_card()->clear_inner_accuracy();
  return absl::OkStatus();
}

}  // namespace milserve
