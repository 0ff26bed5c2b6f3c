#ifndef MILSERVE_CORE_LEARNERS_SEARCH_SURVEY_H_
#define MILSERVE_CORE_LEARNERS_SEARCH_SURVEY_H_

#include <vector>

#include "core/learners/search/shortlist.h"
#include "core/learners/syllabus.h"

namespace milserve::search {

// One pass over the bags that every search begins from. Lists have an entry for each of `bags`.
struct Survey {
  static absl::StatusOr<Survey> Create(const Workspace& space, const Syllabus& syllabus,
                                       Progress progress);
  // How many bags are searched, and how many landmarks there are.
  static size_t CountBags(size_t bags, size_t outputs) {
    return std::min(bags, std::max<size_t>(600, 40 * outputs));
  }
  static size_t CountLandmarks(size_t instances) {
    return std::min<size_t>(1536, instances / 8 + 2);
  }

  BagIndexes bags;
  size_t instances = 0;
  // Random instances: those of bag i are the rows from sample_starts[i] to sample_starts[i + 1].
  Matrix sample;
  std::vector<uint32_t> sample_starts;
  // The instances that are furthest from some of the other bags'.
  std::vector<Shortlist> unusual;
  // Random instances, most of them of bags that may have witnesses.
  Matrix landmarks;
  // The position in `bags` of each one's bag.
  std::vector<uint32_t> owners;
  // [bag][landmark]: the rank of the bag's distance among all bags', from -1/2 to 1/2. A landmark's
  // own bag has 0.
  Matrix ranks;
};

}  // namespace milserve::search

#endif  // MILSERVE_CORE_LEARNERS_SEARCH_SURVEY_H_
