milserve_library(novelty FOLDERS .
  PUBLIC milserve::kernels
  PRIVATE absl::str_format milserve::preprocess)
