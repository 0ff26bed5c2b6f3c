#include "core/member/member.h"

#include <numeric>
#include <vector>

namespace milserve {

double Member::Score(const Pooled& bag) const {
  std::vector<double> terms(points_.rows());
  Terms(bag, terms.data());
  return std::accumulate(terms.begin(), terms.end(), base());
}

void Member::Save(v1::MemberData& out) const {
  const std::vector<float> dense = points_.ToDense<float>();
  out.mutable_points()->Add(dense.begin(), dense.end());
  SaveHead(out);
}

}  // namespace milserve
