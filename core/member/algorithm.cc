#include "core/member/algorithm.h"

#include <set>
#include <string>

namespace milserve {

std::vector<LearnerPtr> Distinct(std::vector<LearnerPtr> learners) {
  std::set<std::string> seen;
  std::erase_if(learners, [&](const LearnerPtr& learner) {
    return !seen.insert(learner->Describe()).second;
  });
  return learners;
}

}  // namespace milserve
