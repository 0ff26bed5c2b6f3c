#include "server/store/models/signature_change.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/bags/extraction.h"
#include "core/base/spelling.h"
#include "core/outcome/targets.h"

namespace milserve::server {
namespace {

std::string QuotedOrNone(const std::string& text) {
  return text.empty() ? "none" : absl::StrCat("'", text, "'");
}

std::optional<std::string> FeatureChange(const v1::ModelSignature& before,
                                         const v1::ModelSignature& next) {
  if (next.features() != before.features())
    return absl::StrCat("takes ", next.features(), " features, not ", before.features());
  if (next.feature_names().empty() != before.feature_names().empty())
    return next.feature_names().empty() ? "has no names for its features" : "names its features";
  const auto [now, was] = std::ranges::mismatch(next.feature_names(), before.feature_names());
  if (now != next.feature_names().end()) {
    return absl::StrCat("takes '", *now, "' as feature ", now - next.feature_names().begin() + 1,
                        ", not '", *was, "'");
  }
  if (auto change = KindChange(FeatureKind::Of(before), FeatureKind::Of(next))) return change;
  if (TextKey(next.bag_by()) != TextKey(before.bag_by())) {
    return absl::StrCat("has as its --bag-by (bag_by) ", QuotedOrNone(next.bag_by()), ", not ",
                        QuotedOrNone(before.bag_by()));
  }
  if (next.intake().neighbours() > 0 && before.intake().neighbours() == 0)
    return "needs the positions of the instances";
  if (!next.intake().types().empty() && before.intake().types().empty())
    return "needs the types of the instances";
  if (before.imputes() && !next.imputes()) return "refuses missing values";
  return std::nullopt;
}

// A caller sends the covariates of `before`, and those that `next` lacks are not read.
std::optional<std::string> CovariateChange(const v1::ModelSignature& before,
                                           const v1::Covariate& next) {
  const auto was = std::ranges::find(before.covariates(), TextKey(next.name()),
                                     [](const v1::Covariate& one) { return TextKey(one.name()); });
  const std::string subject = absl::StrCat("the covariate '", next.name(), "'");
  if (was == before.covariates().end()) return "needs " + subject;
  if (was->categorical() != next.categorical())
    return absl::StrCat("takes ", subject, next.categorical() ? " as a category" : " as a number");
  for (const std::string& category : was->categories()) {
    if (std::ranges::count(next.categories(), ValueKey(category), ValueKey) == 0)
      return absl::StrCat("does not know the category '", category, "' of ", subject);
  }
  return std::nullopt;
}

std::optional<std::string> AnswerChange(const v1::ModelSignature& before,
                                        const v1::ModelSignature& next) {
  const v1::Task task = next.outcome().task();
  if (task != before.outcome().task())
    return absl::StrCat("has the task ", TaskName(task), ", not ",
                        TaskName(before.outcome().task()));
  const bool of_classes = TaskOf(task).one_class();
  const auto& now = of_classes ? next.classes() : next.outcome().names();
  const auto& was = of_classes ? before.classes() : before.outcome().names();
  if (std::ranges::equal(now, was, {}, ValueKey, ValueKey)) return std::nullopt;
  return absl::StrCat(of_classes ? "gives the classes '" : "predicts '", absl::StrJoin(now, "', '"),
                      "', not '", absl::StrJoin(was, "', '"), "'");
}

}  // namespace

std::optional<std::string> SignatureChange(const v1::ModelSignature& before,
                                           const v1::ModelSignature& next) {
  if (auto change = FeatureChange(before, next)) return change;
  if (auto change = AnswerChange(before, next)) return change;
  for (const v1::Covariate& covariate : next.covariates()) {
    if (auto change = CovariateChange(before, covariate)) return change;
  }
  return std::nullopt;
}

}  // namespace milserve::server
