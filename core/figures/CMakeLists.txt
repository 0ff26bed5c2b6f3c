milserve_library(figures FOLDERS .
  PUBLIC milserve::base milserve::model_proto
  PRIVATE absl::str_format)
