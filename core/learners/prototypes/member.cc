#include "core/learners/prototypes/member.h"

#include <numeric>
#include <vector>

#include "core/base/numbers.h"

namespace milserve {

double PointMember::Score(const Pooled& bag) const {
  std::vector<double> terms(points_.rows());
  Terms(bag, terms.data());
  return std::accumulate(terms.begin(), terms.end(), base());
}

Member PointMember::Save() const {
  Member member;
  Append(points_.ToDense<float>(), member.data.mutable_points());
  SaveHead(member.data);
  return member;
}

}  // namespace milserve
