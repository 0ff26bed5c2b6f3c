#include "core/selection/doubts.h"

#include <algorithm>
#include <cmath>

#include "core/base/logistic.h"
#include "core/base/parallel.h"
#include "core/base/random.h"
#include "core/base/status.h"
#include "core/model/localize.h"
#include "core/novelty/feature_ranges.h"
#include "core/novelty/novelty_fit.h"
#include "core/novelty/rule_outs.h"

namespace milserve {
namespace {

// The bags that show a class or label, or that have the highest values or the shortest times.
struct Showing {
  size_t target;
  BagIndexes bags;
};

// The rarest few, since the axes of the scale hold the common ones anyway.
std::vector<Showing> ListShowing(const Model& model, const Targets& targets,
                                 std::span<const uint32_t> bags) {
  constexpr size_t kMostTargets = 8;
  std::vector<Showing> all;
  for (size_t output = 0; output < targets.outputs(); ++output) {
    const std::vector<double> values = targets.Values(output, bags);
    std::vector<uint32_t> order = Random(output).Sample(bags.size(), bags.size());
    size_t target = output;
    if (targets.yes_or_no()) {
      const bool two = targets.classes().names.size() == 2;
      if (two) target = model.link().UsualTarget({});
      std::erase_if(order, [&](uint32_t i) { return values[i] != (two ? target : 1); });
    } else {
      const double sign = TaskOf(targets).timed() ? 1 : -1;
      std::ranges::stable_sort(order, {}, [&](uint32_t i) { return sign * values[i]; });
      order.resize(order.size() / 4 + 1);
    }
    for (uint32_t& i : order) i = bags[i];
    all.push_back({target, std::move(order)});
  }
  std::ranges::stable_sort(all, {}, [](const Showing& one) { return one.bags.size(); });
  all.resize(std::min(all.size(), kMostTargets));
  return all;
}

// The best instance in each of the first bags.
absl::StatusOr<std::vector<Sought>> FindWitnesses(const Model& model, const DataSet& data,
                                                  const Showing& showing, size_t most,
                                                  Progress progress) {
  std::vector<Sought> witnesses(std::min(most, showing.bags.size()));
  MILSERVE_RETURN_IF_ERROR(ParallelFor(witnesses.size(), [&](size_t i) {
    const uint32_t bag = showing.bags[i];
    MILSERVE_ASSIGN_OR_RETURN(const Localization found,
                              Localize(model, data.bag(bag).instances, showing.target, progress,
                                       CovariatesOf(data, bag)));
    const std::vector<float>& scores = found.instance_scores;
    witnesses[i] = {bag, std::ranges::max_element(scores) - scores.begin()};
    return absl::OkStatus();
  }));
  return witnesses;
}

}  // namespace

absl::Status WriteFamiliarity(const DataSet& data, const Targets& targets,
                              std::span<const uint32_t> bags, v1::ModelData& model,
                              Progress progress) {
  MILSERVE_ASSIGN_OR_RETURN(const ModelPtr loaded, Model::Create(model));
  const std::vector<Showing> all = ListShowing(*loaded, targets, bags);
  // Each costs a pass over its bag.
  const size_t most_witnesses = std::clamp<size_t>(bags.size() / (4 * all.size()), 4, 32);
  std::vector<std::vector<Sought>> sought;
  for (const Showing& showing : all) {
    MILSERVE_ASSIGN_OR_RETURN(sought.emplace_back(),
                              FindWitnesses(*loaded, data, showing, most_witnesses, progress));
    sought.emplace_back().reserve(showing.bags.size());
    for (const uint32_t bag : showing.bags) sought.back().push_back({bag});
  }
  MILSERVE_ASSIGN_OR_RETURN(*model.mutable_novelty(),
                            FitNoveltyScale(data, bags, sought, progress));
  model.clear_familiar();
  return WriteRanges(data, bags, model, progress);
}

absl::Status WriteRanges(const DataSet& data, std::span<const uint32_t> bags, v1::ModelData& model,
                         Progress progress) {
  MILSERVE_RETURN_IF_ERROR(WriteFeatureRanges(data.Views(bags), model, progress));
  if (model.feature_ranges().bags() == 0) return absl::OkStatus();
  // A bag may lack a type.
  auto& rates = *model.mutable_feature_ranges()->mutable_change_rate();
  std::fill(rates.end() - static_cast<ptrdiff_t>(data.study().added_features), rates.end(), 0);
  return absl::OkStatus();
}

void WriteRuleOuts(const DataSet& data, const Targets& targets, std::span<const uint32_t> bags,
                   const std::vector<std::vector<double>>& held_out, v1::ModelData& model) {
  auto& rules = *model.mutable_signature()->mutable_rule_outs();
  rules.Clear();
  if (!targets.yes_or_no() || held_out.front().empty()) return;
  const bool labels = TaskOf(targets).labels();
  // For each rule: the bags that it is about, and the probabilities that they gave the truth.
  std::vector<BagIndexes> about(labels ? 2 * held_out.size() : targets.classes().names.size());
  std::vector<std::vector<double>> given(about.size());
  const auto add = [&](size_t rule, uint32_t bag, double probability) {
    about[rule].push_back(bag);
    given[rule].push_back(probability);
  };
  std::vector<double> scores(held_out.size());
  for (size_t i = 0; i < bags.size(); ++i) {
    for (size_t k = 0; k < scores.size(); ++k) scores[k] = held_out[k][i];
    if (!labels) {
      const size_t truth = targets.classes().of_bag[bags[i]];
      add(truth, bags[i], Probabilities(scores)[truth]);
    }
    for (size_t k = 0; labels && k < scores.size(); ++k) {
      const double truth = targets.Row(bags[i])[k];
      if (std::isnan(truth)) continue;
      add(2 * k + (truth == 1), bags[i], Sigmoid(truth == 1 ? scores[k] : -scores[k]));
    }
  }
  for (size_t rule = 0; rule < about.size(); ++rule)
    *rules.Add() = FitRuleOut(std::move(given[rule]), data.CountGroups(about[rule]));
}

}  // namespace milserve
