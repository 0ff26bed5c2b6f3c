#include "core/selection/schedule.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <map>

#include "core/base/parallel.h"
#include "core/base/statistics.h"
#include "core/model/model.h"

namespace milserve {
namespace {

// Counted seconds. A family that was asked for by name may take this long.
constexpr double kOwnBudget = 900;
// In the default, what follows the cheap candidates may take this share of their time for one
// output, or on small data this long, or with many classes this long for each.
constexpr double kShareOfCheap = 1;
constexpr double kLeastBudget = 0.3;
constexpr double kBudgetPerClass = 0.15;
// It may take this many times as long once a trial is clearly the best candidate: by this many
// standard errors.
constexpr double kWinnersFactor = 4;
constexpr double kClearWin = 3;
// A trial shows promise if it falls short of the best by no more standard errors than this.
constexpr double kPromise = 1;

bool IsTrial(const Candidate& candidate) { return candidate.learner->effort() == Effort::kTrial; }

// How well a candidate's scores of the bags do, and how well their extreme instances do.
struct Merits {
  double of_bags = -HUGE_VAL;
  double of_instances = -HUGE_VAL;
};

Merits MeritsIn(const Validated& one, const Syllabus& syllabus, size_t output) {
  const HeldOutScores& own = one.held_out[output];
  Merits merits{one.Merit(syllabus, output)};
  if (own.highs.empty()) return merits;
  merits.of_instances = syllabus.Merit(output, own.highs);
  if (!syllabus.directed())
    merits.of_instances = std::max(merits.of_instances, syllabus.Merit(output, own.lows));
  return merits;
}

// What a trial has to match.
struct Standard {
  size_t output;
  Merits best = {};
  // Under which the candidates score the bags best, on average.
  v1::Scaling scaling = {};
};

// For the output that the candidates so far find neither easiest nor hardest.
absl::StatusOr<Standard> TypicalStandard(std::span<const Validated> so_far,
                                         const Syllabus& syllabus) {
  std::vector<Standard> standards(syllabus.outputs());
  MILSERVE_RETURN_IF_ERROR(ParallelFor(standards.size(), [&](size_t output) {
    Standard& standard = standards[output] = {output};
    std::map<v1::Scaling, std::vector<double>> by_scaling;
    for (const Validated& one : so_far) {
      const Merits own = MeritsIn(one, syllabus, output);
      by_scaling[one.candidate.preprocess.scaling].push_back(own.of_bags);
      standard.best = {std::max(standard.best.of_bags, own.of_bags),
                       std::max(standard.best.of_instances, own.of_instances)};
    }
    standard.scaling = std::ranges::max_element(by_scaling, {}, [](const auto& one) {
                         return MeanOf(one.second);
                       })->first;
    return absl::OkStatus();
  }));
  std::ranges::stable_sort(standards, {}, [](const Standard& one) { return one.best.of_bags; });
  return standards[standards.size() / 2];
}

}  // namespace

// One run of a schedule.
class Schedule::Runner {
 public:
  Runner(const Schedule& schedule, TrainingSplit& split, const Syllabus& syllabus,
         Progress progress)
      : schedule_(schedule),
        split_(split),
        syllabus_(syllabus),
        progress_(progress),
        work_(schedule.work_),
        left_(schedule.budget_) {}

  absl::StatusOr<std::vector<Validated>> Run() {
    MILSERVE_ASSIGN_OR_RETURN(done_, Validate(schedule_.first_, syllabus_, work_));
    std::vector<Candidate> wanted = schedule_.later_;
    if (schedule_.on_trial_) MILSERVE_RETURN_IF_ERROR(KeepPromising(wanted));
    WorkModel planned = work_;
    wanted = Afford(wanted, 0, left_, planned);
    const size_t wave = schedule_.time_budget_ ? 2 : wanted.size();
    for (size_t first = 0; first < wanted.size(); first += wave) {
      const auto next = std::span(wanted).subspan(first, std::min(wave, wanted.size() - first));
      if (!HasTimeFor(next)) break;
      MILSERVE_ASSIGN_OR_RETURN(std::vector<Validated> more, Validate(next, syllabus_, work_));
      std::ranges::move(more, std::back_inserter(done_));
    }
    MILSERVE_RETURN_IF_ERROR(progress_.Advance(1 - reported_));
    return std::move(done_);
  }

 private:
  absl::StatusOr<std::vector<Validated>> Validate(std::span<const Candidate> candidates,
                                                  const Syllabus& syllabus, WorkModel& work) {
    std::vector<Progress> shares;
    for (const Candidate& candidate : candidates) {
      const double seconds = work.Add(candidate);
      const double share = std::min(seconds / schedule_.most_.seconds(), 1 - reported_);
      counted_ += seconds;
      reported_ += share;
      shares.push_back(progress_.Part(share));
    }
    return split_.Validate(candidates, syllabus, schedule_.all_instances_, shares);
  }

  // By the pace so far.
  bool HasTimeFor(std::span<const Candidate> next) const {
    if (!schedule_.time_budget_) return true;
    double seconds = counted_;
    for (const Candidate& candidate : next) seconds += work_.SecondsOf(candidate);
    const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - began_;
    return spent.count() * seconds / counted_ <= *schedule_.time_budget_;
  }

  // Runs the trials on one output. Drops the candidates whose family did badly there under their
  // preprocessing, and puts those under the preprocessing of the best trial first.
  absl::Status KeepPromising(std::vector<Candidate>& wanted) {
    MILSERVE_ASSIGN_OR_RETURN(const Standard standard, TypicalStandard(done_, syllabus_));
    const Syllabus alone = syllabus_.Only(standard.output);
    std::vector<Candidate> trials;
    std::ranges::copy_if(wanted, std::back_inserter(trials), IsTrial);
    const auto has_best_plan = [&](const Candidate& one) {
      return one.preprocess.scaling == standard.scaling;
    };
    std::ranges::stable_partition(trials, has_best_plan);
    WorkModel work = work_.ForOneOutput();
    WorkModel planned = work;
    trials = Afford(trials, std::ranges::count_if(trials, has_best_plan), left_ / 2, planned);
    if (!HasTimeFor(trials)) trials.clear();
    left_ -= planned.seconds() - work.seconds();
    const bool final = syllabus_.outputs() == 1;
    MILSERVE_ASSIGN_OR_RETURN(std::vector<Validated> tried,
                              Validate(trials, alone, final ? work_ : work));

    std::vector<Candidate> promising;
    Standard leader{0};
    double lead = 0;
    for (const Validated& one : tried) {
      const Merits own = MeritsIn(one, alone, 0);
      if (own.of_bags > leader.best.of_bags) leader = {0, own, one.candidate.preprocess.scaling};
      lead = std::max({lead, own.of_bags - standard.best.of_bags,
                       own.of_instances - standard.best.of_instances});
      if (own.of_bags > standard.best.of_bags - kPromise ||
          own.of_instances > standard.best.of_instances) {
        promising.push_back(one.candidate);
      }
    }
    if (lead > kClearWin) left_ += (kWinnersFactor - 1) * schedule_.budget_;
    std::erase_if(wanted, [&](const Candidate& candidate) {
      return (final && IsTrial(candidate)) ||
             std::ranges::none_of(promising, [&](const Candidate& one) {
               return one.family == candidate.family && one.preprocess == candidate.preprocess;
             });
    });
    std::ranges::stable_partition(
        wanted, [&](const Candidate& one) { return one.preprocess.scaling == leader.scaling; });
    if (final) std::ranges::move(tried, std::back_inserter(done_));
    return absl::OkStatus();
  }

  const Schedule& schedule_;
  TrainingSplit& split_;
  const Syllabus& syllabus_;
  Progress progress_;
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
  WorkModel work_;
  // Counted seconds: of the budget, and of all that ran.
  double left_;
  double counted_ = 0;
  double reported_ = 0;
  std::vector<Validated> done_;
};

Schedule::Schedule(const std::vector<Candidate>& candidates, const v1::TrainingSettings& settings,
                   size_t classes, WorkModel work)
    : work_(std::move(work)), most_(work_) {
  const bool any_cheap = std::ranges::any_of(
      candidates, [](const Candidate& one) { return one.learner->effort() == Effort::kCheap; });
  for (const Candidate& candidate : candidates) {
    const bool first = settings.recipe() == v1::RECIPE_PAPER ||
                       candidate.learner->effort() == (any_cheap ? Effort::kCheap : Effort::kTrial);
    (first ? first_ : later_).push_back(candidate);
  }
  if (settings.recipe() == v1::RECIPE_TUNED) {
    WorkModel all = work_;
    first_ = Afford(first_, 1, HUGE_VAL, all);
  }
  on_trial_ = any_cheap && std::ranges::any_of(later_, IsTrial);
  all_instances_ = std::ranges::none_of(
      candidates, [](const Candidate& one) { return one.learner->localizes(); });
  WorkModel for_one = work_.ForOneOutput();
  for (const Candidate& candidate : first_) {
    most_.Add(candidate);
    for_one.Add(candidate);
  }
  const double least = classes > 2 ? kBudgetPerClass * classes : kLeastBudget;
  budget_ =
      on_trial_ ? std::max(least, kShareOfCheap * for_one.seconds()) : kOwnBudget - most_.seconds();
  if (settings.has_time_budget_seconds()) {
    time_budget_ = settings.time_budget_seconds();
    budget_ = HUGE_VAL;
  }
  // The shortest run has one scaling, and trials that show no promise.
  const auto has_other_scaling = [&](const Candidate& one) {
    return one.preprocess.scaling != first_.front().preprocess.scaling;
  };
  std::vector<Candidate> fewest = first_;
  std::ranges::copy_if(later_, std::back_inserter(fewest), IsTrial);
  std::erase_if(fewest, has_other_scaling);
  WorkModel shortest = work_;
  Afford(fewest, fewest.size(), 0, shortest);
  WorkModel usual = most_;
  Afford(later_, 0, budget_, usual);
  Afford(later_, 0, on_trial_ ? kWinnersFactor * budget_ : budget_, most_);
  seconds_ = on_trial_
                 ? std::sqrt(shortest.seconds() * std::max(shortest.seconds(), usual.seconds()))
                 : usual.seconds();
}

std::vector<Candidate> Schedule::Afford(std::span<const Candidate> wanted, size_t least,
                                        double seconds, WorkModel& work) {
  std::vector<Candidate> afforded;
  for (const Candidate& candidate : wanted) {
    WorkModel with = work;
    const double cost = with.Add(candidate);
    if (afforded.size() >= least && (cost > seconds || with.model_floats() > kMaxModelFloats / 2.0))
      continue;
    seconds -= cost;
    work = std::move(with);
    afforded.push_back(candidate);
  }
  return afforded;
}

absl::StatusOr<std::vector<Validated>> Schedule::Run(TrainingSplit& split, const Syllabus& syllabus,
                                                     Progress progress) const {
  return Runner(*this, split, syllabus, progress).Run();
}

}  // namespace milserve
