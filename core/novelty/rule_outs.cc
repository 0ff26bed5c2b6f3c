#include "core/novelty/rule_outs.h"

#include <algorithm>

#include "core/base/status.h"

namespace milserve {

v1::RuleOut FitRuleOut(std::vector<double> probabilities, size_t groups) {
  constexpr size_t kOneIn = 20;
  // However well the training bags were told apart, a class as probable as this stays possible.
  constexpr double kMostProbability = 0.25;
  v1::RuleOut rule;
  if (probabilities.empty()) return rule;
  // A new group is as likely to fall into any of the gaps between those that are known.
  const size_t groups_below = (groups + 1) / kOneIn;
  const size_t rank = std::max<size_t>(groups_below * probabilities.size() / groups, 1);
  std::ranges::sort(probabilities);
  rule.set_probability(std::min(probabilities[rank - 1], kMostProbability));
  rule.set_error(1.0 / std::min(groups + 1, kOneIn));
  return rule;
}

absl::Status CheckRuleOuts(const v1::ModelSignature& model) {
  const int each = TaskOf(model).labels() ? 2 : 1;
  const auto is_sound = [](const v1::RuleOut& rule) {
    return rule.probability() >= 0 && rule.probability() <= 1 && rule.error() >= 0 &&
           rule.error() <= 1;
  };
  if (model.rule_outs().empty() || (model.rule_outs_size() == each * model.classes_size() &&
                                    std::ranges::all_of(model.rule_outs(), is_sound))) {
    return absl::OkStatus();
  }
  return Invalid("its probabilities for ruling out a class are malformed");
}

std::vector<size_t> PossibleClasses(const v1::ModelSignature& model,
                                    std::span<const double> probabilities, size_t label) {
  std::vector<size_t> possible;
  for (int i = 0; i < model.rule_outs_size(); ++i) {
    if (std::cmp_equal(i, label) || probabilities[i] >= model.rule_outs(i).probability())
      possible.push_back(i);
  }
  return possible;
}

std::vector<size_t> UndecidedLabels(const v1::ModelSignature& model,
                                    std::span<const double> probabilities,
                                    const std::vector<bool>& labels) {
  std::vector<size_t> undecided;
  for (int i = 0; i < model.rule_outs_size() / 2; ++i) {
    const double opposite = labels[i] ? 1 - probabilities[i] : probabilities[i];
    if (opposite >= model.rule_outs(2 * i + (labels[i] ? 0 : 1)).probability())
      undecided.push_back(i);
  }
  return undecided;
}

}  // namespace milserve
