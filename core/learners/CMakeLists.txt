find_package(Boost CONFIG REQUIRED)
milserve_library(learners FOLDERS . attention jc2mil misboost population prototypes search summary witness
  PUBLIC milserve::outcome milserve::preprocess
  PRIVATE $<BUILD_INTERFACE:Boost::headers> Eigen3::Eigen PkgConfig::lbfgs)
