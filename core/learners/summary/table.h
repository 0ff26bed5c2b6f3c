#ifndef MILSERVE_CORE_LEARNERS_SUMMARY_TABLE_H_
#define MILSERVE_CORE_LEARNERS_SUMMARY_TABLE_H_

#include <memory>
#include <string>

#include "core/learners/learner.h"

namespace milserve::summary {

// The summary of every training bag.
struct SummaryTable {
  // With 0 landmarks, of the features' means and extremes.
  static absl::Status Prepare(Workspace& space, size_t landmarks, Progress progress);
  static std::pair<const std::string, Forecast::Shared> Foresee(const FitSize& size,
                                                                size_t landmarks);

  // A v1::Summary.
  std::shared_ptr<const v1::SharedPart> part;
  // [bag][column].
  Matrix columns;
};

}  // namespace milserve::summary

#endif  // MILSERVE_CORE_LEARNERS_SUMMARY_TABLE_H_
