milserve_library(screening FOLDERS .
  PUBLIC milserve::model
  PRIVATE absl::str_format milserve::kernels)
