milserve_library(evaluation
  SOURCES fold_summary.cc folds.cc intervals.cc measurer.cc metrics.cc overlap.cc report.cc risk_groups.cc testing.cc
  PUBLIC milserve::model
  PRIVATE absl::str_format Eigen3::Eigen)
