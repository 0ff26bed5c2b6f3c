#include "core/selection/trainer.h"

#include <algorithm>
#include <chrono>

#include "core/base/parallel.h"
#include "core/base/status.h"
#include "core/selection/folds.h"
#include "core/selection/model_writer.h"
#include "core/selection/search_space.h"
#include "core/selection/threshold.h"

namespace milserve {
namespace {

// The counted work that the tuned recipe may spend, unless a time budget replaces it.
constexpr double kTunedWork = 900;
// What it tries however large the data: both algorithms under both scalings.
constexpr size_t kLeastCandidates = 4;

enum Stream : uint64_t { kFoldStream, kValidationStream, kFinalStream };

absl::Status CheckSomethingVaries(const DataSet& data, std::span<const uint32_t> bags,
                                  Progress progress) {
  const absl::string_view first = data.bag(bags.front()).instances.Rows(0, 1).bytes();
  for (const BagView& bag : data.Views(bags)) {
    MILSERVE_RETURN_IF_ERROR(progress.Check());
    for (size_t row = 0; row < bag.rows(); ++row) {
      if (bag.Rows(row, 1).bytes() != first) return absl::OkStatus();
    }
  }
  return Invalid("every feature is constant in the training bags, so there is nothing to learn");
}

absl::Status CheckAllValues(const DataSet& data, std::span<const uint32_t> bags,
                            Progress progress) {
  constexpr size_t kParts = 8;
  return ParallelFor(kParts, [&](size_t part) {
    for (size_t i = part * bags.size() / kParts; i < (part + 1) * bags.size() / kParts; ++i) {
      MILSERVE_RETURN_IF_ERROR(progress.Check());
      MILSERVE_RETURN_IF_ERROR(
          Within(CheckValues(data.bag(bags[i]).instances), "bag '", data.bag(bags[i]).id, "'"));
    }
    return absl::OkStatus();
  });
}

}  // namespace

Trainer::Trainer(const DataSet& data, v1::TrainingSettings settings, Classes classes,
                 std::vector<Candidate> candidates)
    : data_(&data),
      settings_(std::move(settings)),
      classes_(std::move(classes)),
      candidates_(std::move(candidates)) {}

absl::StatusOr<Trainer> Trainer::Create(const DataSet& data, const v1::TrainingSettings& settings) {
  MILSERVE_ASSIGN_OR_RETURN(Classes classes, Classes::Find(data, settings.positive_class()));
  MILSERVE_ASSIGN_OR_RETURN(std::vector<Candidate> candidates,
                            ListCandidates(settings, data.features(), classes.names.size()));
  return Trainer(data, settings, std::move(classes), std::move(candidates));
}

absl::StatusOr<size_t> Trainer::CountFolds(std::span<const uint32_t> bags) const {
  const ScarcestClass scarcest = ScarcestClass::Find(*data_, classes_, bags);
  if (scarcest.groups == 0) return Invalid("no training bag is of class '", scarcest.name, "'");
  const bool staged = candidates_.front().learner->searches_stages();
  if (!tuned() && candidates_.size() == 1 && !staged) return 0;
  // Each paper has its own number.
  const size_t usual = staged ? 4 : 5;
  const size_t folds = settings_.has_inner_folds() ? settings_.inner_folds()
                                                   : std::clamp<size_t>(scarcest.groups, 2, usual);
  MILSERVE_RETURN_IF_ERROR(scarcest.CheckFolds(
      folds, folds > 2 ? "lower inner_folds or add bags"
                       : "the recipe validates inside the training bags, so add more"));
  return folds;
}

absl::StatusOr<Trainer::Search> Trainer::PlanSearch(std::span<const uint32_t> bags,
                                                    size_t threads) const {
  Search search{.candidates = candidates_};
  MILSERVE_ASSIGN_OR_RETURN(search.folds, CountFolds(bags));
  const WorkModel work(data_->Views(bags));
  search.complete = work.complete();
  while (true) {
    const CandidateTable table(classes_.scores(), search.candidates);
    // Each fold trains on most of the bags, but a working set is as large on any of them.
    const double folds = search.folds - (search.folds > 0 && work.complete());
    search.validation_work = folds * work.Total(table);
    const CandidateTable last =
        tuned() ? table : CandidateTable(table.size(), {search.candidates.back()});
    search.final_work = work.Total(last);
    search.bytes = work.Bytes(table, threads);
    const bool fits = work.ModelFloats(last) <= kMaxModelFloats / 2;
    const bool affordable = settings_.has_time_budget_seconds() ||
                            search.validation_work + search.final_work <= kTunedWork;
    if (tuned() && search.candidates.size() > kLeastCandidates && !(fits && affordable)) {
      search.candidates.pop_back();
    } else if (fits) {
      return search;
    } else {
      return Invalid("the model would be too large to load; set pca, or fewer concepts or rounds");
    }
  }
}

absl::StatusOr<Cost> Trainer::Estimate(std::span<const uint32_t> bags, size_t threads) const {
  MILSERVE_ASSIGN_OR_RETURN(const Search search, PlanSearch(bags, threads));
  const double seconds = search.validation_work + search.final_work;
  return Cost{settings_.has_time_budget_seconds()
                  ? std::min(seconds, settings_.time_budget_seconds() * threads)
                  : seconds,
              search.bytes};
}

absl::StatusOr<OutOfFold> Trainer::Validate(Search& search, std::span<const uint32_t> bags,
                                            Progress progress) const {
  if (search.folds == 0) return OutOfFold();
  const Random random(settings_.seed());
  const std::vector<uint32_t> fold_of =
      DrawFolds(*data_, classes_, bags, search.folds, random.Fork(kFoldStream));
  const size_t total = search.candidates.size();
  const size_t wave = settings_.has_time_budget_seconds() ? 2 : total;
  const auto began = std::chrono::steady_clock::now();
  OutOfFold all(classes_.scores());
  for (size_t done = 0; done < total;) {
    const auto first = search.candidates.begin() + done;
    const std::vector<Candidate> next(first, first + std::min(wave, total - done));
    MILSERVE_ASSIGN_OR_RETURN(
        OutOfFold scores,
        CrossValidate(problem(), next, bags, fold_of, random.Fork(kValidationStream),
                      progress.Part(1.0 * next.size() / total)));
    for (size_t i = 0; i < all.size(); ++i)
      std::ranges::move(scores[i], std::back_inserter(all[i]));
    done += next.size();
    if (done == total) break;
    // Another wave must leave time to fit all candidates once more, on all bags.
    const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - began;
    const double forecast =
        spent.count() * (done + wave) / done * (1 + search.final_work / search.validation_work);
    if (forecast > settings_.time_budget_seconds()) {
      search.candidates.resize(done);
      MILSERVE_RETURN_IF_ERROR(progress.Advance(1.0 * (total - done) / total));
      break;
    }
  }
  return all;
}

absl::StatusOr<v1::ModelData> Trainer::Train(std::span<const uint32_t> bags,
                                             Progress progress) const {
  MILSERVE_ASSIGN_OR_RETURN(Search search, PlanSearch(bags, 1));
  MILSERVE_RETURN_IF_ERROR(CheckAllValues(*data_, bags, progress));
  MILSERVE_RETURN_IF_ERROR(CheckSomethingVaries(*data_, bags, progress));
  const double final_share = search.final_work / (search.validation_work + search.final_work);
  MILSERVE_ASSIGN_OR_RETURN(const OutOfFold scores,
                            Validate(search, bags, progress.Part(1 - final_share)));

  const Validation validation{classes_, bags, search.candidates, scores};
  std::vector<ScorePlan> plans(classes_.scores(), {{{0, search.candidates.front().learner, 1, 1}}});
  if (tuned()) {
    MILSERVE_ASSIGN_OR_RETURN(plans, Blend(validation, progress));
  } else if (search.folds > 0) {
    plans = ChooseBest(validation);
  }
  CandidateTable chosen(plans.size());
  for (size_t score = 0; score < plans.size(); ++score) {
    for (const ScorePlan::Part& part : plans[score].parts) {
      chosen[score].push_back({search.candidates[part.candidate].preprocess, part.learner});
    }
  }
  MILSERVE_ASSIGN_OR_RETURN(const auto fitted, FitSplit(problem(), chosen, bags, {},
                                                        Random(settings_.seed()).Fork(kFinalStream),
                                                        progress.Part(final_share)));

  v1::ModelData model;
  WriteScores(plans, fitted, model);
  MILSERVE_RETURN_IF_ERROR(WriteTrainingData(problem(), bags, model, progress));
  if (classes_.names.size() == 2) {
    *model.mutable_signature()->mutable_threshold() =
        ChooseThreshold(settings_, classes_.Targets(0, bags), plans.front().out_of_fold);
  }
  WriteValidation(validation, plans, model);
  WriteNotes(search, *model.mutable_card());
  return model;
}

void Trainer::WriteNotes(const Search& search, v1::ModelCard& card) const {
  *card.mutable_settings() = settings_;
  if (search.folds > 0)
    card.add_notes(absl::StrCat("Validated on ", search.folds, " inner folds."));
  if (!tuned()) card.add_notes("The paper recipe does not calibrate its probabilities.");
  if (search.candidates.size() < candidates_.size()) {
    card.add_notes(absl::StrCat("The budget allowed ", search.candidates.size(), " of ",
                                candidates_.size(), " candidates."));
  }
  if (!search.complete) {
    card.add_notes(
        "The points were learned on a working set of the instances, and the heads on all of them.");
  }
}

}  // namespace milserve
