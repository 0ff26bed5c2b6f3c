#ifndef MILSERVE_CORE_LEARNERS_SEARCH_FIRST_GUESSES_H_
#define MILSERVE_CORE_LEARNERS_SEARCH_FIRST_GUESSES_H_

#include <vector>

#include "core/learners/search/search.h"
#include "core/learners/search/survey.h"

namespace milserve::search {

// For each fold, its training bags among those of the survey. The guesses are the instances that
// are furthest from all low bags. Witnesses that are not unusual show in another way, as a landmark
// that high bags come nearer to than chance allows. Then the instances nearest to it lead.
absl::StatusOr<std::vector<std::vector<Suspects>>> FirstGuesses(const Workspace& space,
                                                                const Syllabus& syllabus,
                                                                size_t output, bool lowers,
                                                                Progress progress);

}  // namespace milserve::search

#endif  // MILSERVE_CORE_LEARNERS_SEARCH_FIRST_GUESSES_H_
