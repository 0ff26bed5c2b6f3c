milserve_library(bags FOLDERS . PUBLIC milserve::figures PRIVATE Eigen3::Eigen)
set_source_files_properties(bag_view.cc PROPERTIES COMPILE_OPTIONS -O3)
