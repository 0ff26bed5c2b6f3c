#include "core/evaluation/fold_summary.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/base/parallel.h"
#include "core/base/random.h"
#include "core/base/statistics.h"
#include "core/base/status.h"

namespace milserve {
namespace {

constexpr int kCalibrationField = v1::Figures::kCalibrationErrorFieldNumber;

struct FoldMeasurers {
  FoldMeasurers(v1::Task task, const Folds& folds) : pooled(Measurer::Create(task, Pool(folds))) {
    for (const Predictions& fold : folds) {
      of_folds.push_back(Measurer::Create(task, fold));
      whole.push_back(of_folds.back()->Measure(std::vector<uint32_t>(fold.size(), 1)));
    }
  }

  // The means over the folds, and the pooled figures. `kept` has 1 or 0 for each prediction, fold
  // after fold.
  std::array<FigureValues, 2> Measure(std::span<const uint32_t> kept) const {
    const FigureValues all = pooled->Measure(kept);
    if (of_folds.size() == 1) return {all, all};
    std::array<Mean, kFigureFields> means;
    for (size_t fold = 0; fold < of_folds.size(); ++fold) {
      const std::span own = kept.first(of_folds[fold]->size());
      kept = kept.subspan(own.size());
      const FigureValues values =
          std::ranges::count(own, 0U) == 0 ? whole[fold] : of_folds[fold]->Measure(own);
      for (int field = 1; field < kFigureFields; ++field) means[field].Add(values[field]);
    }
    FigureValues mean;
    std::ranges::transform(means, mean.begin(), &Mean::Get);
    mean[kCalibrationField] = all[kCalibrationField];
    return {mean, all};
  }

  std::unique_ptr<const Measurer> pooled;
  std::vector<std::unique_ptr<const Measurer>> of_folds;
  std::vector<FigureValues> whole;
};

// The jackknife's variance, and Satterthwaite's degrees of freedom, which are few where one group
// decides it.
std::pair<double, double> Jackknife(std::span<const double> without) {
  const double count = without.size();
  const double centre = MeanOf(without);
  const double deviation = DeviationOf(without);
  if (!(deviation > 0)) return {0, count - 1};
  Mean kurtosis;
  for (const double value : without) kurtosis.Add(std::pow((value - centre) / deviation, 4));
  return {(count - 1) * deviation * deviation,
          std::min(count - 1, 3 * count / std::max(*kurtosis.Get() - 1, 1.0))};
}

}  // namespace

absl::StatusOr<FoldSummary> FoldSummary::Create(v1::Task task, const Folds& folds,
                                                Progress progress, size_t most_blocks) {
  const FoldMeasurers measurers(task, folds);
  const Predictions all = Pool(folds);
  std::map<uint32_t, uint32_t> block_of_group;
  for (const v1::HeldOutPrediction* one : all) block_of_group[one->group()];
  FoldSummary summary;
  summary.groups_ = block_of_group.size();
  const size_t numbers = all.size() * (4 + all.front()->probabilities_size());
  const size_t blocks =
      std::min(summary.groups_, std::clamp<size_t>(50'000'000 / numbers, 40, most_blocks));
  const std::vector<uint32_t> order = Random(0).Sample(summary.groups_, summary.groups_);
  for (size_t i = 0; auto& [group, block] : block_of_group) block = order[i++] % blocks;
  std::vector<uint32_t> block_of;
  block_of.reserve(all.size());
  for (const v1::HeldOutPrediction* one : all) block_of.push_back(block_of_group[one->group()]);

  summary.without_.resize(blocks);
  MILSERVE_RETURN_IF_ERROR(ParallelFor(blocks, [&](size_t block) {
    std::vector<uint32_t> kept(all.size());
    for (size_t i = 0; i < kept.size(); ++i) kept[i] = block_of[i] != block;
    summary.without_[block] = measurers.Measure(kept);
    return progress.Check();
  }));
  summary.task_ = &TaskOf(task);
  summary.found_ = measurers.Measure(std::vector<uint32_t>(all.size(), 1));
  summary.of_folds_ = measurers.whole;
  summary.largest_error_ = measurers.pooled->LargestError();
  summary.cases_[kPooled] = measurers.pooled->Count();
  std::vector<FigureCases> cases;
  cases.reserve(folds.size());
  for (const auto& fold : measurers.of_folds) cases.push_back(fold->Count());
  summary.CountAllCases(folds, cases);
  return summary;
}

void FoldSummary::CountAllCases(const Folds& folds, std::span<const FigureCases> of_folds) {
  const double repeats = 1.0 * Pool(folds).size() / TestedBags(folds).size();
  folds_in_repeat_ = folds.size() / repeats;
  for (int field = 1; field < kFigureFields; ++field) {
    std::vector<Cases> defined;
    for (size_t fold = 0; fold < folds.size(); ++fold) {
      if (of_folds_[fold][field]) defined.push_back(of_folds[fold][field]);
    }
    const Cases mean = CasesOfMean(defined);
    cases_[kMean][field] = {mean.least / repeats, mean.most / repeats};
  }
  cases_[kMean][kCalibrationField] = cases_[kPooled][kCalibrationField];
}

// In cross-validation each bag also trains the other folds' models. Where those learn mostly noise,
// that nearly doubles a figure's variance; where they learn the same truth, it adds little.
double FoldSummary::Inflation(FigureScale scale, bool of_mean) const {
  if (of_folds_.size() == 1) return 1;
  const double chance = task_->chance;
  const double main = Value(Usual(task_->main_field), task_->main_field).value_or(chance);
  const double noise = 1 - std::clamp((main - chance) / (1 - chance), 0.0, 1.0);
  const double factor = 1 + 0.8 * noise * noise;
  // An exact interval has room enough.
  if (scale == FigureScale::kShare) return factor;
  // Models of few groups differ more. And those that all rank well still differ in the scale of
  // their scores, and in their lead over another.
  return std::max(factor, scale == FigureScale::kBrier || !of_mean ? 1.5 : 1) + 4.0 / groups_;
}

bool FoldSummary::HasSmallFolds(Over over, int field) const {
  constexpr double kSmallFold = 20;
  // A fold of one group is left out whole, and the jackknife is then right.
  const Cases cases = cases_[over][field];
  return over == kMean && of_folds_.size() > 1 && Value(kPooled, field) &&
         (groups_ >= 2 * folds_in_repeat_ ? cases.least : cases.most) <
             kSmallFold * folds_in_repeat_;
}

Doubt FoldSummary::DoubtOf(const FoldSummary* rival, Over over, int field, double inflation) const {
  const auto jackknife = [&](Over which) {
    std::vector<double> defined;
    for (size_t i = 0; i < without_.size(); ++i) {
      const std::optional<double>& own = without_[i][which][field];
      const std::optional<double> other = rival != nullptr ? rival->without_[i][which][field] : 0;
      if (own && other) defined.push_back(*own - *other);
    }
    return Jackknife(defined);
  };
  const Cases cases = cases_[over][field];
  auto [variance, freedom] = jackknife(over);
  double unbiased = *Value(over, field);
  if (HasSmallFolds(over, field)) {
    // Leaving out a group leaves a small fold next to nothing, and its figure then jumps about far
    // more than it would on new bags. So the variance of the pooled figure bounds that of the mean.
    const auto [pooled, pooled_freedom] = jackknife(kPooled);
    const double unevenness = std::max(cases_[kPooled][field].most / cases.most, 1.0);
    variance = std::clamp(variance, pooled, 1.2 * unevenness * pooled);
    freedom = pooled_freedom;
    unbiased = *Value(kPooled, field);
  }
  return {inflation * variance,
          freedom,
          {cases.least / inflation, cases.most / inflation},
          unbiased,
          largest_error_};
}

v1::Figure FoldSummary::FigureOf(const FigureKind& kind, Over over, double inflation) const {
  const double value = *Value(over, kind.field);
  v1::Figure figure;
  figure.set_value(value);
  if (groups_ < kLeastGroups) return figure;
  if (const auto ends =
          IntervalOf(kind.scale, value, DoubtOf(nullptr, over, kind.field, inflation))) {
    figure.set_low(std::min(ends->first, value));
    figure.set_high(std::max(ends->second, value));
  }
  return figure;
}

v1::Figures FoldSummary::Figures(Over over, const FoldSummary* whole) const {
  v1::Figures figures;
  for (const FigureKind& kind : FigureKinds()) {
    if (Value(over, kind.field))
      kind.Mutable(figures) = FigureOf(
          kind, over, (whole != nullptr ? whole : this)->Inflation(kind.scale, over == kMean));
  }
  return figures;
}

v1::Figures FoldSummary::OfFold(size_t fold) const {
  v1::Figures figures;
  for (const FigureKind& kind : FigureKinds()) {
    if (const auto& found = of_folds_[fold][kind.field]) kind.Mutable(figures).set_value(*found);
  }
  return figures;
}

std::optional<v1::Figure> FoldSummary::Main() const {
  const Over over = Usual(task_->main_field);
  if (!Value(over, task_->main_field)) return std::nullopt;
  return FigureOf(task_->main(), over, Inflation(task_->main().scale, over == kMean));
}

v1::Figure FoldSummary::LeadOf(const FigureKind& kind, Over over, const FoldSummary& rival) const {
  const int field = kind.field;
  const double lead = *Value(over, field) - *rival.Value(over, field);
  v1::Figure figure;
  figure.set_value(lead);
  if (groups_ < kLeastGroups) return figure;
  // What two models learn by chance does not cancel, and is most of what their lead varies by.
  const double least = of_folds_.size() > 1 && kind.scale != FigureScale::kShare ? 2.2 : 1;
  const Doubt doubt =
      DoubtOf(&rival, over, field,
              std::max({least, Inflation(kind.scale, false), rival.Inflation(kind.scale, false)}));
  const bool bounded = kind.scale != FigureScale::kError && kind.scale != FigureScale::kExplained;
  // Two models that agree on these cases may still differ on the next.
  const double floor = bounded && found_ != rival.found_ ? std::pow(doubt.cases.least, -2) : 0;
  const double variance =
      std::max(doubt.variance, kind.scale == FigureScale::kShare ? floor : floor / 4);
  const double freedom = std::min({groups_ - 1.0, cases_[over][field].least - 1, doubt.freedom});
  figure = JudgeDifference(lead, variance, freedom);
  const bool biased =
      kind.scale == FigureScale::kCorrelation || kind.scale == FigureScale::kExplained;
  if (biased && HasSmallFolds(over, field) && rival.Value(kPooled, field)) {
    // A few bags give a correlation a long tail, and a bias that pooling does not have.
    figure = JudgeDifference(lead, 1.5 * variance, freedom);
    const v1::Figure pooled =
        JudgeDifference(*Value(kPooled, field) - *rival.Value(kPooled, field), variance, freedom);
    figure.set_low(std::min(figure.low(), pooled.low()));
    figure.set_high(std::max(figure.high(), pooled.high()));
    figure.set_p_value(lead * pooled.value() > 0 ? std::max(figure.p_value(), pooled.p_value())
                                                 : 1);
  }
  if (kind.scale == FigureScale::kExplained) return figure;
  const double most = kind.scale == FigureScale::kCorrelation ? 2
                      : kind.scale == FigureScale::kError || kind.scale == FigureScale::kBrier
                          ? std::max({largest_error_, rival.largest_error_, std::abs(lead)})
                          : 1;
  figure.set_low(std::max(figure.low(), -most));
  figure.set_high(std::min(figure.high(), most));
  return figure;
}

v1::Figures FoldSummary::Leads(const FoldSummary& rival, std::optional<Over> over) const {
  v1::Figures leads;
  for (const FigureKind& kind : FigureKinds()) {
    const Over which = over.value_or(std::max(Usual(kind.field), rival.Usual(kind.field)));
    if (Value(which, kind.field) && rival.Value(which, kind.field))
      kind.Mutable(leads) = LeadOf(kind, which, rival);
  }
  return leads;
}

Folds FoldsOf(std::span<const v1::SplitResult> results, PredictionField which) {
  Folds folds;
  for (const v1::SplitResult& result : results) {
    const PredictionList& list = (result.*which)();
    if (list.empty()) return {};
    folds.emplace_back(list.pointer_begin(), list.pointer_end());
  }
  return folds;
}

std::vector<std::span<const Predictions>> RepeatsOf(const Folds& folds) {
  std::vector<std::span<const Predictions>> repeats;
  for (size_t first = 0, end = 0; first < folds.size(); first = end) {
    while (end < folds.size() && folds[end][0]->repeat() == folds[first][0]->repeat()) ++end;
    repeats.push_back(std::span(folds).subspan(first, end - first));
  }
  return repeats;
}

Predictions Pool(std::span<const Predictions> folds) {
  Predictions all;
  for (const Predictions& fold : folds) all.insert(all.end(), fold.begin(), fold.end());
  return all;
}

BagIndexes BagsOf(const Predictions& predictions) {
  BagIndexes bags(predictions.size());
  std::ranges::transform(predictions, bags.begin(), &v1::HeldOutPrediction::bag_index);
  return bags;
}

BagIndexes TestedBags(std::span<const Predictions> folds) {
  BagIndexes tested = BagsOf(Pool(folds));
  std::ranges::sort(tested);
  tested.erase(std::ranges::unique(tested).begin(), tested.end());
  return tested;
}

}  // namespace milserve
