#ifndef MILSERVE_CORE_MODEL_MEMBER_STACK_H_
#define MILSERVE_CORE_MODEL_MEMBER_STACK_H_

#include <memory>
#include <span>
#include <vector>

#include "core/learners/bag_scan.h"

namespace milserve {

// Members of any families that share a preprocessing, and so one pass over a bag. Immutable.
class MemberStack {
 public:
  // Where a member is: in which scorer of the scan, and which of that one's members.
  struct Place {
    size_t scorer;
    size_t member;
  };

  // InvalidArgument unless the members are well formed. Keeps no reference to them.
  static absl::StatusOr<MemberStack> Create(std::shared_ptr<const Preprocessor> preprocessor,
                                            std::span<const Member* const> members);

  const BagScan& scan() const { return scan_; }
  const Place& place(size_t member) const { return places_[member]; }
  // Of each member.
  std::vector<double> Scores(const BagTotals& totals) const;
  // Adds `weight` times a member's instance scores, if the tile is of that member's scorer.
  void AddInstanceScores(size_t scorer, const Tile& tile, size_t member, float weight,
                         float* out) const;

 private:
  MemberStack(BagScan scan, std::vector<Place> places)
      : scan_(std::move(scan)), places_(std::move(places)) {}

  BagScan scan_;
  std::vector<Place> places_;
};

}  // namespace milserve

#endif  // MILSERVE_CORE_MODEL_MEMBER_STACK_H_
