milserve_library(learners FOLDERS . attention jc2mil misboost population prototypes search summary witness
  PUBLIC milserve::outcome milserve::preprocess
  PRIVATE Eigen3::Eigen PkgConfig::lbfgs)
