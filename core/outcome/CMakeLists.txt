milserve_library(outcome FOLDERS .
  PUBLIC milserve::bags
  PRIVATE absl::str_format Eigen3::Eigen)
