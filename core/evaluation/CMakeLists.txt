milserve_library(evaluation FOLDERS .
  PUBLIC milserve::figures milserve::model
  PRIVATE absl::str_format Eigen3::Eigen milserve::screening)
