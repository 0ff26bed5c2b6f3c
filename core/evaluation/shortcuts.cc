#include "core/evaluation/shortcuts.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <functional>
#include <map>

#include "core/base/logistic.h"
#include "core/base/numbers.h"
#include "core/base/statistics.h"
#include "core/base/status.h"
#include "core/evaluation/chance.h"
#include "core/figures/notation.h"
#include "core/outcome/link.h"

namespace milserve {
namespace {

// Gives a bag's score for one output.
using Guess = std::function<double(uint32_t bag)>;
// Makes one from training bags and their responses, which have the mean 0.
using Guesser = std::function<Guess(const BagIndexes& bags, const std::vector<double>& responses)>;

Guesser BySize(const DataSet& data) {
  const auto size = [&data](uint32_t bag) { return std::log(data.bag(bag).instances.rows()); };
  return [size](const BagIndexes& bags, const std::vector<double>& responses) -> Guess {
    std::vector<double> sizes(bags.size());
    std::ranges::transform(bags, sizes.begin(), size);
    const double slope =
        Correlation(sizes, responses, std::vector<uint8_t>(bags.size(), 1)).value_or(0) /
        (DeviationOf(sizes) + 0.01);
    return [size, slope, centre = MeanOf(sizes)](uint32_t bag) {
      return slope * (size(bag) - centre);
    };
  };
}

Guesser ByValue(const BagColumn& column) {
  return [&column](const BagIndexes& bags, const std::vector<double>& responses) -> Guess {
    // One more bag of the mean response holds back a rare value.
    std::map<uint32_t, std::pair<double, double>> sums;
    for (size_t i = 0; i < bags.size(); ++i) {
      sums[column.of_bag[bags[i]]].first += responses[i];
      ++sums[column.of_bag[bags[i]]].second;
    }
    return [&column, sums](uint32_t bag) {
      const auto found = sums.find(column.of_bag[bag]);
      return found == sums.end() ? 0 : found->second.first / (found->second.second + 1);
    };
  };
}

Guess FitGuess(const Guesser& guesser, const Targets& targets, size_t output,
               const BagIndexes& bags) {
  const std::vector<double> all = RankResponses(targets, output, bags);
  BagIndexes known;
  std::vector<double> responses;
  for (size_t i = 0; i < bags.size(); ++i) {
    if (std::isnan(all[i])) continue;
    known.push_back(bags[i]);
    responses.push_back(all[i]);
  }
  const double centre = MeanOf(responses);
  for (double& response : responses) response -= centre;
  return guesser(known, responses);
}

// Good for ranking only.
v1::HeldOutPrediction Rescored(v1::HeldOutPrediction one, std::vector<double> scores) {
  if (one.has_value()) one.set_value(scores[0]);
  if (one.has_risk()) one.set_risk(scores[0]);
  if (one.probabilities().empty()) return one;
  if (one.truth().empty()) {
    scores = Probabilities(std::move(scores));
  } else {
    std::ranges::transform(scores, scores.begin(), Sigmoid);
  }
  one.mutable_probabilities()->Assign(scores.begin(), scores.end());
  return one;
}

// A trained model was tested in one piece, so there the guesses get folds of their own.
std::vector<Split> SplitsForGuessing(const DataSet& data, const Targets& targets,
                                     const EvaluationPlan& plan, const BagIndexes& tested) {
  std::vector<Split> splits;
  for (size_t i = 0; plan.splits() && i < plan.main_size(); ++i) splits.push_back(plan.Get(i));
  if (plan.splits()) return splits;
  splits.resize(SplitPlan::kUsualFolds);
  const BagIndexes bags = SortedById(data, tested);
  const std::vector<uint32_t> folds = DrawFolds(data, targets, bags, splits.size(), Random(0));
  for (size_t fold = 0; fold < splits.size(); ++fold) {
    for (size_t i = 0; i < bags.size(); ++i)
      (folds[i] == fold ? splits[fold].test : splits[fold].train).push_back(bags[i]);
  }
  std::erase_if(splits, [](const Split& split) { return split.test.empty(); });
  return splits;
}

// Paired with the summary of `tested`.
absl::StatusOr<FoldSummary> MeasureGuesser(const Guesser& guesser, const Targets& targets,
                                           std::span<const Split> splits, const Predictions& tested,
                                           Progress progress) {
  std::map<uint32_t, const v1::HeldOutPrediction*> of_bag;
  for (const v1::HeldOutPrediction* one : tested) of_bag[one->bag_index()] = one;
  std::deque<v1::HeldOutPrediction> kept;
  Folds folds;
  for (const Split& split : splits) {
    MILSERVE_RETURN_IF_ERROR(progress.Check());
    std::vector<Guess> guesses(targets.outputs());
    for (size_t output = 0; output < guesses.size(); ++output)
      guesses[output] = FitGuess(guesser, targets, output, split.train);
    Predictions& fold = folds.emplace_back();
    for (const uint32_t bag : split.test) {
      std::vector<double> scores(guesses.size());
      std::ranges::transform(guesses, scores.begin(),
                             [&](const Guess& guess) { return guess(bag); });
      fold.push_back(&kept.emplace_back(Rescored(*of_bag.at(bag), std::move(scores))));
    }
  }
  return FoldSummary::Create(targets.outcome().task(), folds, progress);
}

// Scores that are all the same reach chance.
v1::Figure MainOrChance(const FoldSummary& summary) {
  v1::Figure chance;
  chance.set_value(summary.task().chance);
  const v1::Figure found = summary.Main().value_or(chance);
  return found.value() == chance.value() ? chance : found;
}

using MutableList = PredictionList* (v1::SplitResult::*)();
constexpr MutableList kPredictionLists[] = {&v1::SplitResult::mutable_predictions,
                                            &v1::SplitResult::mutable_baseline,
                                            &v1::SplitResult::mutable_covariates_alone};

// The one result of a trained model, as one for each value of the column.
std::vector<v1::SplitResult> DivideByValue(v1::SplitResult whole, const BagColumn& column) {
  std::vector<v1::SplitResult> parts(column.values.size());
  for (const auto list : kPredictionLists) {
    for (v1::HeldOutPrediction& one : *(whole.*list)()) {
      const uint32_t value = column.of_bag[one.bag_index()];
      if (value != BagColumn::kMissing) *(parts[value].*list)()->Add() = std::move(one);
    }
  }
  std::erase_if(parts, [](const v1::SplitResult& part) { return part.predictions().empty(); });
  return parts;
}

// A fold of several values also ranks them against each other, and a model can be lucky with a
// whole value. The values are then the independent cases.
void GroupByValue(const BagColumn& column, std::span<v1::SplitResult> results) {
  const auto value_of = [&](const v1::HeldOutPrediction& one) {
    return column.of_bag[one.bag_index()];
  };
  const auto has_one = [&](const v1::SplitResult& result) {
    const PredictionList& all = result.predictions();
    return std::ranges::count(all, value_of(all[0]), value_of) == all.size();
  };
  if (std::ranges::all_of(results, has_one)) return;
  for (v1::SplitResult& result : results) {
    for (const auto list : kPredictionLists) {
      for (v1::HeldOutPrediction& one : *(result.*list)()) one.set_group(value_of(one));
    }
  }
}

// Absent if training failed, or if no fold can say how well the model ranks.
absl::StatusOr<std::optional<Standing>> StandApart(const Targets& targets,
                                                   const EvaluationPlan& plan,
                                                   const EvaluationPlan::Site& site,
                                                   std::span<const v1::SplitResult> results,
                                                   Progress progress) {
  const std::span own = ResultsOf(results, site.held_out);
  std::vector<v1::SplitResult> apart =
      plan.splits() ? std::vector(own.begin(), own.end()) : DivideByValue(results[0], site.column);
  if (apart.empty()) return std::nullopt;
  GroupByValue(site.column, apart);
  MILSERVE_ASSIGN_OR_RETURN(Standing standing, Standing::Measure(targets, apart, progress));
  const bool measured =
      standing.model.Value(FoldSummary::kMean, standing.model.task().main_field) &&
      standing.model.Main()->has_low() && standing.chance_p_value;
  if (!measured) return std::nullopt;
  return standing;
}

std::string SiteVerdict(const v1::Shortcut& site, const std::optional<Standing>& apart,
                        const TaskKind& task) {
  const FigureKind& kind = task.main();
  const std::string fact =
      absl::StrCat("The column '", site.name(), "' is confounded with the outcome");
  // Folds that hold its values out leave it nothing to reach.
  const v1::Figure& alone = *kind.In(site.alone());
  const std::string reach =
      alone.value() > task.chance
          ? absl::StrCat(fact, ", and alone reaches ", kind.title, " ", kind.Text(alone.value()))
          : fact;
  if (!apart) {
    return absl::StrCat(reach, ". Here '", site.name(),
                        "' and outcome cannot be told apart, so the ",
                        "figures may show only that the model recognizes '", site.name(), "'.");
  }
  return absl::StrCat(reach, ". ", site.held_out_method(), ", the model reaches ", kind.title, " ",
                      kind.FullText(*apart->model.Main()), ", which is ",
                      apart->BeatsChance() ? "above chance" : "no better than chance",
                      " (p = ", PValue(*apart->chance_p_value), "). Rely on that figure.");
}

}  // namespace

absl::StatusOr<bool> JudgeWithShortcuts(const DataSet& data, const Targets& targets,
                                        const EvaluationPlan& plan,
                                        std::span<const v1::SplitResult> results,
                                        const Standing& standing, v1::EvaluationReport& report,
                                        Progress progress) {
  const TaskKind& task = standing.model.task();
  const Folds folds = FoldsOf(results.first(plan.main_size()));
  const std::vector<Split> splits = SplitsForGuessing(data, targets, plan, TestedBags(folds));
  const auto add = [&](const std::string& name, const Guesser& guesser) {
    absl::StatusOr<FoldSummary> summary =
        MeasureGuesser(guesser, targets, splits, Pool(folds), progress);
    report.add_shortcuts()->set_name(name);
    if (summary.ok())
      task.main().Mutable(*report.mutable_shortcuts()->rbegin()->mutable_alone()) =
          MainOrChance(*summary);
    return summary;
  };
  if (!standing.model.Main()) return false;
  MILSERVE_ASSIGN_OR_RETURN(const FoldSummary by_size, add("bag_size", BySize(data)));

  std::vector<std::string> rivals = standing.Verdicts("The model");
  bool bags_matter = standing.BagsMatter();
  double weakest = HUGE_VAL;
  for (const EvaluationPlan::Site& site : plan.sites()) {
    MILSERVE_RETURN_IF_ERROR(add(site.column.name, ByValue(site.column)).status());
    if (!site.confounded) continue;
    v1::Shortcut& out = *report.mutable_shortcuts()->rbegin();
    out.set_confounded(true);
    MILSERVE_ASSIGN_OR_RETURN(const std::optional<Standing> apart,
                              StandApart(targets, plan, site, results, progress));
    if (apart) {
      *out.mutable_held_out() = apart->model.Figures(FoldSummary::kMean);
      out.set_held_out_p_value(*apart->chance_p_value);
      out.set_held_out_method(
          plan.splits() ? absl::StrCat("With each '", out.name(), "' held out of training")
                        : absl::StrCat("Within each '", out.name(), "'"));
    }
    report.add_verdicts(SiteVerdict(out, apart, task));
    bags_matter = bags_matter && apart && apart->BeatsChance();
    if (const double reached = apart ? apart->model.Main()->value() : -HUGE_VAL;
        reached < weakest) {
      weakest = reached;
      rivals.clear();
      if (apart) rivals = apart->Verdicts(out.held_out_method() + ", the model");
    }
  }
  for (std::string& verdict : rivals) report.add_verdicts(std::move(verdict));
  if (const v1::Figure size = MainOrChance(by_size);
      size.has_low() && size.low() > task.chance && !standing.Beats(by_size)) {
    report.add_verdicts(absl::StrCat("The size of a bag alone reaches ", task.main().title, " ",
                                     task.main().Text(size.value()),
                                     ", and the model is no better than that."));
  }
  return bags_matter;
}

}  // namespace milserve
