#include "core/outcome/threshold.h"

#include <cmath>

#include "absl/strings/str_format.h"
#include "core/base/logistic.h"
#include "core/base/status.h"
#include "core/outcome/classes.h"
#include "core/outcome/targets.h"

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
  const v1::Task task = model.outcome().task();
  if (task == v1::TASK_MULTILABEL) return absl::OkStatus();
  if (task != v1::TASK_CLASSES) {
    return Invalid("a threshold needs two classes, but the task is ", TaskName(task));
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

absl::Status ReplaceThreshold(const v1::TrainingSettings& wanted, v1::ModelData& model) {
  v1::ModelSignature& signature = *model.mutable_signature();
  v1::TrainingSettings& settings = *model.mutable_card()->mutable_settings();
  if (!wanted.has_threshold() && !wanted.has_target_sensitivity()) {
    return Invalid("give a threshold or a target sensitivity");
  }
  if (signature.outcome().task() != v1::TASK_CLASSES || signature.classes_size() != 2) {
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
