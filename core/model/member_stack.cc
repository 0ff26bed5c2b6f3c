#include "core/model/member_stack.h"

#include <algorithm>

#include "core/base/status.h"
#include "core/model/families.h"

namespace milserve {

absl::StatusOr<MemberStack> MemberStack::Create(std::shared_ptr<const Preprocessor> preprocessor,
                                                std::span<const Member* const> members) {
  constexpr size_t kMostScorers = 64;
  using Kind = std::pair<decltype(Family::load), const v1::SharedPart*>;
  std::vector<Kind> kinds;
  std::vector<std::vector<const Member*>> of_kind;
  std::vector<Place> places;
  for (const Member* member : members) {
    const auto family = std::ranges::find(Families(), member->data.head_case(), &Family::head);
    if (family == Families().end()) {
      return Invalid("a member is of an unknown kind; it may need a newer milserve");
    }
    const Kind kind(family->load, member->shared.empty() ? nullptr : member->shared.front().get());
    const size_t scorer = std::ranges::find(kinds, kind) - kinds.begin();
    if (scorer == kMostScorers) return Invalid("a preprocessing has too many summaries");
    if (scorer == kinds.size()) {
      kinds.push_back(kind);
      of_kind.emplace_back();
    }
    places.push_back({scorer, of_kind[scorer].size()});
    of_kind[scorer].push_back(member);
  }
  std::vector<ScorerPtr> scorers(kinds.size());
  for (size_t i = 0; i < kinds.size(); ++i) {
    MILSERVE_ASSIGN_OR_RETURN(scorers[i], kinds[i].first(*preprocessor, of_kind[i]));
  }
  return MemberStack(BagScan(std::move(preprocessor), std::move(scorers)), std::move(places));
}

std::vector<double> MemberStack::Scores(const BagTotals& totals) const {
  std::vector<std::vector<double>> by_scorer(scan_.size());
  for (size_t i = 0; i < by_scorer.size(); ++i) {
    by_scorer[i] = scan_.scorer(i).Scores(totals.states[i], totals.rows);
  }
  std::vector<double> scores;
  scores.reserve(places_.size());
  for (const Place& place : places_) scores.push_back(by_scorer[place.scorer][place.member]);
  return scores;
}

void MemberStack::AddInstanceScores(size_t scorer, const Tile& tile, size_t member, float weight,
                                    float* out) const {
  const Place& place = places_[member];
  if (place.scorer != scorer || weight == 0) return;
  scan_.scorer(scorer).AddInstanceScores(tile, place.member, weight, out);
}

}  // namespace milserve
