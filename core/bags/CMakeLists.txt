milserve_library(bags FOLDERS . PUBLIC milserve::figures PRIVATE Eigen3::Eigen)
