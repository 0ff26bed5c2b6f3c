#include "core/evaluation/answered.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "absl/strings/str_cat.h"
#include "core/base/statistics.h"
#include "core/outcome/link.h"

namespace milserve {
namespace {

struct JudgedAnswer {
  // In log-odds, from the threshold or from the next class.
  double margin;
  bool right;
  absl::string_view status;
};

double MarginOf(const v1::HeldOutPrediction& bag, const v1::SplitResult& fold) {
  const auto log = [](double probability) { return std::log(std::max(probability, 1e-300)); };
  std::vector<double> probabilities(bag.probabilities().begin(), bag.probabilities().end());
  if (probabilities.size() == 2 && !fold.thresholds().empty()) {
    const double threshold = fold.thresholds(0);
    return std::abs(log(probabilities[1]) - log(probabilities[0]) - log(threshold) +
                    log(1 - threshold));
  }
  std::ranges::sort(probabilities, std::greater());
  return log(probabilities[0]) - log(probabilities[1]);
}

}  // namespace

void WriteAnswered(std::span<const v1::SplitResult> results, v1::EvaluationReport& report) {
  std::vector<JudgedAnswer> answers;
  for (const v1::SplitResult& fold : results) {
    for (const v1::HeldOutPrediction& bag : fold.predictions())
      answers.push_back(
          {MarginOf(bag, fold), bag.predicted_class() == bag.true_class(), bag.status()});
  }
  const auto add = [&](const std::string& rule, auto is_answered) {
    Mean share;
    Mean accuracy;
    for (const JudgedAnswer& answer : answers) {
      share.Add(is_answered(answer));
      if (is_answered(answer)) accuracy.Add(answer.right);
    }
    if (!accuracy.Get()) return;
    v1::Answered& out = *report.add_answered();
    out.set_rule(rule);
    out.set_share(*share.Get());
    out.set_accuracy(*accuracy.Get());
  };
  add("all bags", [](auto&) { return true; });
  add("those that are not unfamiliar",
      [](auto& one) { return one.status == kStatusOk || one.status == kStatusUncertain; });
  add("those whose status is ok", [](auto& one) { return one.status == kStatusOk; });
  std::ranges::sort(answers, std::greater(), &JudgedAnswer::margin);
  for (const size_t percent : {75, 50, 25}) {
    const double least = answers[(answers.size() - 1) * percent / 100].margin;
    add(absl::StrCat("the surest ", percent, "%"), [&](auto& one) { return one.margin >= least; });
  }
  std::ranges::stable_sort(*report.mutable_answered(), std::greater(), &v1::Answered::share);
}

}  // namespace milserve
