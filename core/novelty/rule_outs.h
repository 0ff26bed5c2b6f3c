// Which classes can an answer not rule out? This is conformal prediction, class by class.
#ifndef MILSERVE_CORE_NOVELTY_RULE_OUTS_H_
#define MILSERVE_CORE_NOVELTY_RULE_OUTS_H_

#include <span>
#include <vector>

#include "absl/status/status.h"
#include "milserve/v1/model.pb.h"

namespace milserve {

// From the held-out probabilities that the bags of a class gave it, and their number of groups.
v1::RuleOut FitRuleOut(std::vector<double> probabilities, size_t groups);

// InvalidArgument unless it has none, or those that its task needs.
absl::Status CheckRuleOuts(const v1::ModelSignature& model);

// The classes that cannot be ruled out, among which is always `label`.
std::vector<size_t> PossibleClasses(const v1::ModelSignature& model,
                                    std::span<const double> probabilities, size_t label);
// Of several labels: those for which the opposite of the answer cannot be ruled out.
std::vector<size_t> UndecidedLabels(const v1::ModelSignature& model,
                                    std::span<const double> probabilities,
                                    const std::vector<bool>& labels);

}  // namespace milserve

#endif  // MILSERVE_CORE_NOVELTY_RULE_OUTS_H_
