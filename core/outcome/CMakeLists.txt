milserve_library(outcome FOLDERS .
  PUBLIC milserve::bags
  PRIVATE Eigen3::Eigen)
