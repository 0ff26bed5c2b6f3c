find_package(Boost CONFIG REQUIRED)
milserve_library(base FOLDERS .
  PUBLIC absl::function_ref absl::status absl::statusor absl::strings Threads::Threads
  PRIVATE $<BUILD_INTERFACE:Boost::headers> absl::str_format OpenSSL::Crypto PkgConfig::utf8proc protobuf::libprotobuf)
set_source_files_properties(version.cc PROPERTIES COMPILE_DEFINITIONS MILSERVE_VERSION="${PROJECT_VERSION}")
