milserve_library(outcome FOLDERS .
  PUBLIC milserve::conventions
  PRIVATE absl::str_format Eigen3::Eigen)
