milserve_library(evaluation
  SOURCES bag_column.cc comparison.cc feature_findings.cc fold_summary.cc folds.cc instance_types.cc intervals.cc
          measurer.cc metrics.cc overlap.cc report.cc risk_groups.cc subgroups.cc testing.cc
  PUBLIC milserve::model
  PRIVATE absl::str_format Eigen3::Eigen milserve::screening)
