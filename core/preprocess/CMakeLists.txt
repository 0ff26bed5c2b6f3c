milserve_library(preprocess FOLDERS .
  PUBLIC milserve::kernels
  PRIVATE Eigen3::Eigen)
