milserve_library(bags FOLDERS . PUBLIC milserve::base milserve::model_proto PRIVATE Eigen3::Eigen)
