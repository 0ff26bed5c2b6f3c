#include "core/model/families.h"

#include "core/base/numbers.h"
#include "core/learners/attention/family.h"
#include "core/learners/jc2mil/family.h"
#include "core/learners/jc2mil/member.h"
#include "core/learners/misboost/family.h"
#include "core/learners/misboost/member.h"
#include "core/learners/population/family.h"
#include "core/learners/prototypes/scorer.h"
#include "core/learners/summary/family.h"
#include "core/learners/witness/family.h"

namespace milserve {
namespace {

absl::StatusOr<ScorerPtr> LoadPoints(const Preprocessor& preprocessor,
                                     std::span<const Member* const> members) {
  std::vector<PointMemberPtr> loaded;
  for (const Member* member : members) {
    const std::span points = SpanOf(member->data.points());
    MILSERVE_RETURN_IF_ERROR(preprocessor.CheckPoints(points, kMaxMemberPoints));
    const auto load =
        member->data.has_jc2mil() ? jc2mil::Jc2milMember::Load : misboost::MisBoostMember::Load;
    MILSERVE_ASSIGN_OR_RETURN(loaded.emplace_back(),
                              load(member->data, Matrix::FromDense(points, preprocessor.width())));
  }
  return std::make_shared<PointScorer>(preprocessor, std::move(loaded));
}

}  // namespace

std::span<const Family> Families() {
  using Head = v1::MemberData;
  // The paper recipe takes the first unless it is told otherwise.
  static constexpr Family kAll[] = {
      {.id = v1::ALGORITHM_MISBOOST,
       .head = Head::kMisboost,
       .load = LoadPoints,
       .learners = misboost::Learners,
       .has_paper_recipe = true},
      {.id = v1::ALGORITHM_JC2MIL,
       .head = Head::kJc2Mil,
       .load = LoadPoints,
       .learners = jc2mil::Learners,
       .has_paper_recipe = true},
      {v1::ALGORITHM_SUMMARY, Head::kSummary, summary::LoadScorer, summary::Learners},
      {v1::ALGORITHM_WITNESS, Head::kWitness, witness::LoadScorer, witness::Learners},
      {v1::ALGORITHM_POPULATION, Head::kPopulation, population::LoadScorer, population::Learners},
      {v1::ALGORITHM_ATTENTION, Head::kAttention, attention::LoadScorer, attention::Learners}};
  return kAll;
}

}  // namespace milserve
