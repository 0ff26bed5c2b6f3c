milserve_library(base
  SOURCES base/sha256.cc base/version.cc
  PUBLIC absl::status absl::statusor absl::strings Threads::Threads
  PRIVATE OpenSSL::Crypto)
set_source_files_properties(base/version.cc PROPERTIES COMPILE_DEFINITIONS MILSERVE_VERSION="${PROJECT_VERSION}")

milserve_library(bags SOURCES bags/bag_view.cc PUBLIC milserve::base PRIVATE Eigen3::Eigen)
target_compile_options(milserve_bags PRIVATE -O3)
