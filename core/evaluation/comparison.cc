#include "core/evaluation/comparison.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "absl/strings/str_join.h"
#include "core/base/spelling.h"
#include "core/base/status.h"
#include "core/evaluation/fold_summary.h"
#include "core/outcome/targets.h"

namespace milserve {
namespace {

// What one evaluation did with a bag.
struct Tests {
  const v1::HeldOutPrediction* example;
  // In each repeat that tested it: the repeat, and the least id in its fold, which names the fold
  // whatever the evaluation called it.
  std::vector<std::pair<uint32_t, absl::string_view>> folds;
};
using TestsById = std::map<absl::string_view, Tests>;

template <typename... Parts>
absl::Status Unpaired(const Parts&... parts) {
  return absl::FailedPreconditionError(absl::StrCat("the jobs cannot be paired: ", parts...));
}

TestsById ListTests(const Evaluated& side) {
  TestsById tests;
  for (const v1::SplitResult& result : side.results) {
    const auto least = std::ranges::min_element(result.predictions(), {},
                                                [](const auto& one) { return one.bag_id(); });
    for (const v1::HeldOutPrediction& one : result.predictions()) {
      Tests& entry = tests[one.bag_id()];
      entry.example = &one;
      entry.folds.emplace_back(result.repeat(), least->bag_id());
    }
  }
  return tests;
}

absl::Status CheckSameQuestion(const v1::EvaluationReport& first,
                               const v1::EvaluationReport& second) {
  if (first.outcome().task() != second.outcome().task()) {
    return Unpaired("their tasks differ, ", TaskName(first.outcome().task()), " and ",
                    TaskName(second.outcome().task()));
  }
  if (std::ranges::equal(first.classes(), second.classes(), {}, ValueKey, ValueKey))
    return absl::OkStatus();
  return Unpaired("their outcomes differ, with the classes ", absl::StrJoin(first.classes(), ", "),
                  " against ", absl::StrJoin(second.classes(), ", "),
                  "; evaluate both with the same labels, and the same positive class");
}

absl::Status CheckAllIn(const TestsById& some, const TestsById& others, const char* whose) {
  for (const auto& [id, tests] : some) {
    if (others.contains(id)) continue;
    return Unpaired("their bags differ, as only the ", whose, " tested '", id,
                    "'; evaluate both on the same bags and folds");
  }
  return absl::OkStatus();
}

absl::Status CheckSameTests(const TestsById& first, const TestsById& second) {
  MILSERVE_RETURN_IF_ERROR(CheckAllIn(first, second, "first"));
  MILSERVE_RETURN_IF_ERROR(CheckAllIn(second, first, "second"));
  const auto same = [](double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); };
  for (const auto& [id, tests] : first) {
    const v1::HeldOutPrediction& other = *second.at(id).example;
    if (tests.example->true_class() != other.true_class() ||
        !std::ranges::equal(tests.example->truth(), other.truth(), same)) {
      return Unpaired("their outcomes differ, as for bag '", id,
                      "'; evaluate both with the same labels");
    }
  }
  for (const auto& [id, tests] : first) {
    if (tests.folds == second.at(id).folds) continue;
    return Unpaired("their folds differ, as for bag '", id,
                    "'; evaluate both with the same seed, groups and number of folds, or with one "
                    "folds file");
  }
  return absl::OkStatus();
}

// Gives both sides the same groups: the smallest that divide no group of either.
void JoinGroups(const TestsById& ids, Evaluated& first, Evaluated& second) {
  std::map<absl::string_view, uint32_t> positions;
  for (const auto& [id, tests] : ids) positions.emplace(id, positions.size());
  std::vector<uint32_t> parents(positions.size());
  std::iota(parents.begin(), parents.end(), 0);
  const auto root = [&](uint32_t bag) {
    while (parents[bag] != bag) bag = parents[bag] = parents[parents[bag]];
    return bag;
  };
  const auto for_each = [&](Evaluated& side, auto visit) {
    for (v1::SplitResult& result : side.results) {
      for (v1::HeldOutPrediction& one : *result.mutable_predictions())
        visit(one, positions.at(one.bag_id()));
    }
  };
  for (Evaluated* side : {&first, &second}) {
    std::map<uint32_t, uint32_t> member_of_group;
    for_each(*side, [&](const v1::HeldOutPrediction& one, uint32_t bag) {
      const uint32_t own = root(bag);
      const uint32_t other = root(member_of_group.try_emplace(one.group(), bag).first->second);
      parents[std::max(own, other)] = std::min(own, other);
    });
  }
  for (Evaluated* side : {&first, &second})
    for_each(*side, [&](v1::HeldOutPrediction& one, uint32_t bag) { one.set_group(root(bag)); });
}

std::string VerdictOf(const FigureKind& main, const v1::Comparison& comparison) {
  const v1::Figure* lead = main.In(comparison.differences());
  if (lead == nullptr || !lead->has_low())
    return "These bags are too few, or too alike, to compare the jobs.";
  return absl::StrCat(lead->low() > 0    ? "The first job is better"
                      : lead->high() < 0 ? "The second job is better"
                                         : "Neither job is better, as far as these bags can tell",
                      ": ", main.title, " ", main.Text(main.In(comparison.first())->value()),
                      " against ", main.Text(main.In(comparison.second())->value()),
                      ", a difference of ", main.Text(lead->value()), " (95% interval ",
                      main.IntervalText(*lead), ").");
}

}  // namespace

absl::StatusOr<v1::Comparison> CompareEvaluations(Evaluated first, Evaluated second,
                                                  Progress progress) {
  constexpr size_t kBlocks = 2'000;
  if (FoldsOf(first.results).empty() || FoldsOf(second.results).empty())
    return Invalid("a fold tests no bag");
  MILSERVE_RETURN_IF_ERROR(CheckSameQuestion(first.report, second.report));
  const TestsById tests = ListTests(first);
  MILSERVE_RETURN_IF_ERROR(CheckSameTests(tests, ListTests(second)));
  JoinGroups(tests, first, second);
  const v1::Task task = first.report.outcome().task();
  MILSERVE_ASSIGN_OR_RETURN(const FoldSummary own,
                            FoldSummary::Create(task, FoldsOf(first.results), progress, kBlocks));
  MILSERVE_ASSIGN_OR_RETURN(const FoldSummary other,
                            FoldSummary::Create(task, FoldsOf(second.results), progress, kBlocks));

  v1::Comparison out;
  *out.mutable_differences() = own.Leads(other);
  *out.mutable_pooled_differences() = own.Leads(other, FoldSummary::kPooled);
  if (!std::ranges::equal(first.report.brier_span(), second.report.brier_span())) {
    out.mutable_differences()->clear_integrated_brier_score();
    out.mutable_pooled_differences()->clear_integrated_brier_score();
    out.add_warnings("the integrated Brier scores span different times, and are not compared");
  }
  for (const FigureKind& kind : FigureKinds()) {
    if (kind.In(out.differences()) == nullptr) continue;
    const FoldSummary::Over over = std::max(own.Usual(kind.field), other.Usual(kind.field));
    kind.Mutable(*out.mutable_first()).set_value(*own.Value(over, kind.field));
    kind.Mutable(*out.mutable_second()).set_value(*other.Value(over, kind.field));
  }
  out.set_bags(tests.size());
  out.set_groups(own.groups());
  *out.mutable_outcome() = first.report.outcome();
  out.set_verdict(VerdictOf(own.task().main(), out));
  if (first.report.has_provenance()) *out.mutable_first_provenance() = first.report.provenance();
  if (second.report.has_provenance()) *out.mutable_second_provenance() = second.report.provenance();
  return out;
}

}  // namespace milserve
