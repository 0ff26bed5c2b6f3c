#ifndef MILSERVE_CORE_LEARNERS_SUMMARY_TABLE_H_
#define MILSERVE_CORE_LEARNERS_SUMMARY_TABLE_H_

#include <memory>
#include <string>

#include "core/learners/learner.h"

namespace milserve::summary {

// The summary of every training bag.
struct SummaryTable {
  // With 0 landmarks, of the features' means and extremes.
  static absl::StatusOr<SummaryTable> Create(const Workspace& space, size_t landmarks,
                                             Progress progress);
  // Its name in a Workspace.
  static std::string Name(size_t landmarks);
  // As Learner::most_features. Landmarks lose by a projection, so only wide data gets one.
  static size_t MostFeatures(size_t landmarks) { return landmarks > 0 ? 256 : SIZE_MAX; }
  static Forecast::Shared Foresee(const FitSize& size, size_t landmarks);

  // A v1::Summary.
  std::shared_ptr<const v1::SharedPart> part;
  // [bag][column].
  Matrix columns;
};

}  // namespace milserve::summary

#endif  // MILSERVE_CORE_LEARNERS_SUMMARY_TABLE_H_
